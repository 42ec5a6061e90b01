/* Only root can read the mom's files, so each login leaves a list of the user's jobs for `status` and `use`. */
#pragma once

#include "scheduler/scheduler.h"

void roster_write(uid_t uid, const struct jobs *jobs);

/* The jobs of that list which are still here, brought up to date by the server if it answers. */
int roster_read(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret);
