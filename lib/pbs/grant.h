/* Handing out GPUs where PBS only counts them. That is done for the jobs that our hook saw begin, on first need. */
#pragma once

#include "pbs/share.h"

/* Notes that the job's own processes will be confined to whatever it is granted. */
int grant_promise(const struct scheduler *scheduler, const char *job_id, struct error *error);

#define GRANT_ALL UINT64_MAX /* that are free */

/* Picks GPUs for a job that was promised some and has none yet. It does nothing for any other. */
int grant_make(const struct scheduler *scheduler, const struct job *job, uint64_t count, struct deadline deadline,
	       struct error *error);

/* Marks the job's GPUs as held. -ENOENT: it was promised none. -EAGAIN: they are yet to be picked. */
int grant_hold(const struct job *job, struct inventory *inventory);
