/* Slurm's side of scheduler.h, which says what each function does. */
#pragma once

#include "scheduler/scheduler.h"

int slurm_open(struct scheduler *ret, const struct scheduler_options *options, struct error *error);
void slurm_open_client(struct scheduler *ret, const struct scheduler_options *options);
int slurm_find_jobs(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret,
		    struct error *error);
int slurm_recall_jobs(const struct scheduler *scheduler, uid_t uid, struct strings *ret);
void slurm_explain(const struct scheduler *scheduler, const struct job *best, struct error *ret);
int slurm_job_cgroups(const struct job *job, struct job_cgroups *ret, struct error *error);
int slurm_adopt(const struct scheduler *scheduler, struct job *job, const struct cgroups *logins,
		struct deadline deadline, struct job_extras *ret, struct error *error);
int slurm_inventory(const struct scheduler *scheduler, struct inventory *ret, struct error *error);
int slurm_job_gpus(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		   struct inventory *inventory, struct error *error);
int slurm_job_peers(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		    struct strings *ret, struct error *error);
int slurm_source_job(const struct scheduler *scheduler, const struct connection *connection, struct deadline deadline,
		     char ret[JOB_ID_SIZE], struct error *error);
int slurm_list_jobs(const struct scheduler *scheduler, struct deadline deadline, struct listings *ret,
		    struct error *error);
int slurm_route_to_job(const struct scheduler *scheduler, const struct listing *job, struct deadline deadline,
		       struct route *ret, struct error *error);
