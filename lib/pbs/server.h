/* What PBS's server says of a user's own jobs. Its commands are asked, since its library may not be linked. */
#pragma once

#include "scheduler/scheduler.h"

/* From the output of `qstat -f`, which is cut up. Jobs that have ended are left out. */
int listings_parse(char *text, struct listings *ret);
