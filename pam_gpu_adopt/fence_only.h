/* The module in the stacks of cron and atd, where it adopts nothing and puts the user's command inside the fence. */
#pragma once

#include "report.h"

bool fence_only_is_asked(int argc, const char **argv);

/* Returns a PAM code. */
int fence_only(const struct call *call, const struct passwd *account);
