/* PBS's side of the scheduler interface. Each function does what its scheduler_* twin promises. */
#pragma once

#include "scheduler/scheduler.h"

#define PBS_NAME "pbs"

int pbs_open(struct scheduler *ret, const struct scheduler_options *options, struct error *error);

/* Whether PBS is set up to run jobs on this machine, and not only to submit them from it. */
bool pbs_runs_jobs_here(const struct scheduler *scheduler);

/* Every job on the node, whatever `only_job` says. NSS is not asked, so a sister's job may be of ANY_USER. */
int pbs_all_jobs(const struct scheduler *scheduler, struct jobs *ret, struct error *error);

int pbs_find_jobs(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret,
		  struct error *error);
void pbs_explain(const struct scheduler *scheduler, const struct job *best, struct error *ret);
int pbs_adopt(const struct job *job, struct error *error);
enum run_stage pbs_run_stage(const struct job *job);

int pbs_job_cgroups(const struct scheduler *scheduler, const struct job *job, struct job_cgroups *ret,
		    struct error *error);
int pbs_provide(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		struct cgroups *ret_made, struct error *error);

int pbs_inventory(const struct scheduler *scheduler, struct inventory *ret, struct error *error);
int pbs_job_gpus(const struct scheduler *scheduler, const struct job *job, struct inventory *inventory,
		 struct error *error);

int pbs_job_peers(const struct scheduler *scheduler, const struct job *job, struct strings *ret, struct error *error);
int pbs_list_jobs(const struct scheduler *scheduler, struct deadline deadline, struct listings *ret,
		  struct error *error);
int pbs_route_to_job(const struct listing *job, struct route *ret, struct error *error);
