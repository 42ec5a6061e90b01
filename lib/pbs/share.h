/* Which hosts a job runs on, and what it has of this one. Resource_List cannot tell: it sums over all of them. */
#pragma once

#include "pbs/jobfile.h"

struct share {
	uint64_t cpus, gpus;
	uint64_t memory; /* in bytes; 0 if none was asked for */
	bool exclusive;  /* it asked to have the whole host to itself */
};

/* Fails if the job has nothing on a node of that name. */
int share_of_node(const struct job_file *file, const char *node, struct share *ret, struct error *error);
int share_of_job(const struct scheduler *scheduler, const struct job *job, struct share *ret, struct error *error);

/* The host of each chunk, from a value of exec_host such as "a:15002/0*4+b/1". */
int hosts_parse(const char *text, struct strings *ret);

/* Whether the names are the same, but for case and a domain that one of them lacks. */
bool host_is(const char *name, const char *other);
