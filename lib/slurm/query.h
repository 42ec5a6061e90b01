/* Asking Slurm's daemons, through the one program that links libslurm. */
#pragma once

#include "scheduler/scheduler.h"

/* Returns in *ret what `slurm-query QUESTION SUBJECT` prints. libslurm may add lines of its own. */
int query_ask(const struct scheduler *scheduler, const char *question, const char *subject, struct deadline deadline,
	      char **ret, struct error *error);

/* One job's part of the answers to "gres-of", which reads as the answer to "gres". -ENOENT: it has none. */
int query_pick_answer(const char *answers, const char *id, char **ret);

/* From the answer to "jobs", which is cut up. */
int query_parse_listings(char *answer, struct listings *ret);
