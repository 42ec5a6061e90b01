/* A job's cgroups: those of PBS's own cgroups hook where it has made them, and ours for what is then lacking. */
#pragma once

#include "scheduler/scheduler.h"

/* The job's cgroups that PBS's hook made. None if that hook did not take the job on. */
int cgroups_of_pbs_hook(const struct scheduler *scheduler, const struct job *job, struct cgroups *ret,
			struct error *error);

/* Makes what is missing, and sets the limits where PBS does not. *ret_made lists parents first. */
int cgroups_provide(const struct scheduler *scheduler, const struct job *job, struct cgroups *ret_made,
		    struct error *error);

/* Moves one of the job's own processes under the limits and the filter that its logins have, once it is prepared. */
int cgroups_take_process(const struct scheduler *scheduler, const struct job *job, pid_t pid, struct error *error);
