#pragma once

#include "scheduler/scheduler.h"

struct adoption {
	const struct scheduler_options *options;
	const struct cgroup *landing; /* where the caller goes by itself; NULL to wait for the step to move it */
	struct deadline deadline;
};

/* scheduler_adopt()'s conversation, on a connection over which our version and the question of state have been sent. */
int slurm_adopt_over(int fd, const struct adoption *adoption, enum job_state *ret_state, struct job_extras *ret,
		     struct error *error);
