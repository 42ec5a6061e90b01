#pragma once

#include "scheduler/scheduler.h"

/* scheduler_adopt()'s conversation, on a connection over which our version has been sent. */
int slurm_adopt_over(int fd, const struct scheduler_options *options, struct deadline deadline, struct job_extras *ret,
		     struct error *error);
