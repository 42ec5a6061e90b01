/* What on a node in use would notice that logins are confined from now on. */
#pragma once

#include "login/settings.h"

/* Prints a line for each job or login that confinement would affect, and returns how many it printed. */
unsigned impact_list(const struct settings *settings);

/* The same for each user who has a desktop or processes that the fence would newly restrict. */
unsigned impact_list_fenced(const struct settings *settings);
