/* Finding the job that a user means by an id or a name. */
#pragma once

#include "scheduler/scheduler.h"

/*
 * An id wins over a name, and of several jobs with one name the one that runs. If none does, it is any that waits.
 * -ENOENT if there is none, and -ENOTUNIQ if several run; the error then lists the jobs.
 */
int naming_find(const struct listings *jobs, const char *word, const struct listing **ret, struct error *error);

const struct listing *listings_find(const struct listings *jobs, const char *id);
