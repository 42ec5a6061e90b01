/* Plain calls, not a table of pointers: the linker then leaves out of the module what it never calls. */
#include "scheduler/scheduler.h"
#include "slurm/backend.h"

int scheduler_open(struct scheduler *ret, const struct scheduler_options *options, struct error *error)
{
	return slurm_open(ret, options, error);
}

void scheduler_open_client(struct scheduler *ret, const struct scheduler_options *options)
{
	slurm_open_client(ret, options);
}

int scheduler_find_jobs(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret,
			struct error *error)
{
	return slurm_find_jobs(scheduler, uid, deadline, ret, error);
}

void scheduler_explain(const struct scheduler *scheduler, const struct job *best, struct error *ret)
{
	slurm_explain(scheduler, best, ret);
}

int scheduler_job_cgroups(const struct scheduler *scheduler, const struct job *job, struct job_cgroups *ret,
			  struct error *error)
{
	(void)scheduler;
	return slurm_job_cgroups(job, ret, error);
}

int scheduler_adopt(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		    struct job_extras *ret, struct error *error)
{
	return slurm_adopt(scheduler, job, deadline, ret, error);
}

int scheduler_inventory(const struct scheduler *scheduler, struct inventory *ret, struct error *error)
{
	return slurm_inventory(scheduler, ret, error);
}

int scheduler_job_gpus(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		       struct inventory *inventory, struct error *error)
{
	return slurm_job_gpus(scheduler, job, deadline, inventory, error);
}

int scheduler_job_peers(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
			struct strings *ret, struct error *error)
{
	return slurm_job_peers(scheduler, job, deadline, ret, error);
}

int scheduler_source_job(const struct scheduler *scheduler, const struct connection *connection,
			 struct deadline deadline, char ret[JOB_ID_SIZE], struct error *error)
{
	return slurm_source_job(scheduler, connection, deadline, ret, error);
}

int scheduler_list_jobs(const struct scheduler *scheduler, struct deadline deadline, struct listings *ret,
			struct error *error)
{
	return slurm_list_jobs(scheduler, deadline, ret, error);
}

int scheduler_route_to_job(const struct scheduler *scheduler, const struct listing *job, struct deadline deadline,
			   struct route *ret, struct error *error)
{
	return slurm_route_to_job(scheduler, job, deadline, ret, error);
}
