/* The directory of a PBS mom on the node n1, with job files as each release lays them out. */
#pragma once

#include "image.h"
#include "scheduler/scheduler.h"

#define MOM_HOME "/var/spool/pbs"
#define JOBS_DIR MOM_HOME "/mom_priv/jobs/"

/* What is left zero is as for a job of uid 1001 that runs on one CPU here since a moment ago, under PBS 23. */
struct mom_job {
	const char *id, *user, *vnodes, *hosts, *place;
	int version, substate, flags, run;
	uid_t uid;
	pid_t session;
	bool is_idle_sister; /* its header has no uid */
	int64_t started;
};

void put_pbs_conf(void);

/* Returns the path of the file. */
const char *put_job_file(struct mom_job job);
#define PUT_JOB(...) put_job_file((struct mom_job){.id = __VA_ARGS__})
