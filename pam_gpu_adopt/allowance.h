/* The time that a login may spend in the module, shared between its two phases. */
#pragma once

#include "report.h"

/* In the session phase this also moves call->start back by what the account phase took. */
struct deadline allowance_take(struct call *call);

/* After the account phase. */
void allowance_pass_on(const struct call *call);
