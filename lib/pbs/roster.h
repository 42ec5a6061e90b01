/*
 * A list of one user's jobs, which their logins leave. It spares the next login the other users' files, and it serves
 * `status` and `use`, since only root can read the mom's.
 */
#pragma once

#include "scheduler/scheduler.h"

/* A number that changes whenever a file comes to the directory, leaves it or is replaced. 0 if that is not sure yet. */
uint64_t roster_stamp(const char *dir);

/* The stamp is from before the jobs were read, or 0 if some of the user's may be missing. */
void roster_write(uid_t uid, uint64_t stamp, const struct jobs *jobs);

/* The ids of all the user's jobs, if the list has that stamp. */
bool roster_recall(uid_t uid, uint64_t stamp, struct strings *ret);

/* The jobs of that list which are still here, brought up to date by the server if it answers. */
int roster_read(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret);
