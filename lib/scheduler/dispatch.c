/* Plain calls, not a table of pointers: the linker then leaves out of the module what it never calls. */
#include <errno.h>

#include "pbs/pbs.h"
#include "scheduler/scheduler.h"
#include "slurm/backend.h"

/* PBS has no process whose end could be waited for. */
#define POLL_MILLISECONDS 500

static bool is_pbs(const struct scheduler *scheduler)
{
	return scheduler->name && text_equal(scheduler->name, PBS_NAME);
}

/* A running daemon counts for more than a configuration file. Naming a slurm.conf settles it. */
int scheduler_open(struct scheduler *ret, const struct scheduler_options *options, struct error *error)
{
	struct scheduler pbs = {0};
	struct error cause = {""};

	int of_pbs = *options->config ? -ENOPKG : pbs_open(&pbs, options, &cause);
	if (!pbs.daemon) {
		int r = slurm_open(ret, options, error);

		if (of_pbs == -ENOPKG || (r == 0 && ret->daemon))
			return r;
		if (r != -ENOPKG && (of_pbs < 0 || !pbs_runs_jobs_here(&pbs)))
			return r;
		*error = cause;
	}
	*ret = pbs;
	return of_pbs;
}

void scheduler_open_client(struct scheduler *ret, const struct scheduler_options *options)
{
	struct error unused;

	if (pbs_open(ret, options, &unused) < 0 || scheduler_open(ret, options, &unused) < 0 || !is_pbs(ret))
		slurm_open_client(ret, options);
}

int scheduler_find_jobs(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret,
			struct error *error)
{
	if (is_pbs(scheduler))
		return pbs_find_jobs(scheduler, uid, deadline, ret, error);
	return slurm_find_jobs(scheduler, uid, deadline, ret, error);
}

int scheduler_recall_jobs(const struct scheduler *scheduler, uid_t uid, struct strings *ret)
{
	return is_pbs(scheduler) ? -ENOTSUP : slurm_recall_jobs(scheduler, uid, ret);
}

void scheduler_explain(const struct scheduler *scheduler, const struct job *best, struct error *ret)
{
	if (is_pbs(scheduler))
		pbs_explain(scheduler, best, ret);
	else
		slurm_explain(scheduler, best, ret);
}

int scheduler_job_cgroups(const struct scheduler *scheduler, const struct job *job, struct job_cgroups *ret,
			  struct error *error)
{
	return is_pbs(scheduler) ? pbs_job_cgroups(scheduler, job, ret, error) : slurm_job_cgroups(job, ret, error);
}

int scheduler_adopt(const struct scheduler *scheduler, struct job *job, const struct cgroups *logins,
		    struct deadline deadline, struct job_extras *ret, struct error *error)
{
	return is_pbs(scheduler) ? pbs_adopt(job, error) : slurm_adopt(scheduler, job, logins, deadline, ret, error);
}

enum run_stage scheduler_run_stage(const struct job *job)
{
	if (job->run)
		return pbs_run_stage(job);
	return process_lives(job->keeper, job->started) ? RUN_GOES_ON : RUN_OVER;
}

void scheduler_await_stage(const struct job *job, enum run_stage stage)
{
	if (!job->run)
		process_await_end(job->keeper, job->started);
	while (scheduler_run_stage(job) < stage)
		(void)deadline_pause(deadline_in(POLL_MILLISECONDS), POLL_MILLISECONDS);
}

int scheduler_provide(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		      struct cgroups *ret_made, struct error *error)
{
	return is_pbs(scheduler) ? pbs_provide(scheduler, job, deadline, ret_made, error) : 0;
}

int scheduler_inventory(const struct scheduler *scheduler, struct inventory *ret, struct error *error)
{
	return is_pbs(scheduler) ? pbs_inventory(scheduler, ret, error) : slurm_inventory(scheduler, ret, error);
}

int scheduler_job_gpus(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		       struct inventory *inventory, struct error *error)
{
	if (is_pbs(scheduler))
		return pbs_job_gpus(scheduler, job, inventory, error);
	return slurm_job_gpus(scheduler, job, deadline, inventory, error);
}

int scheduler_job_peers(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
			struct strings *ret, struct error *error)
{
	if (is_pbs(scheduler))
		return pbs_job_peers(scheduler, job, ret, error);
	return slurm_job_peers(scheduler, job, deadline, ret, error);
}

int scheduler_source_job(const struct scheduler *scheduler, const struct connection *connection,
			 struct deadline deadline, char ret[JOB_ID_SIZE], struct error *error)
{
	if (is_pbs(scheduler))
		return error_set(error, ENOTSUP, "several of your jobs share both nodes, and PBS cannot be asked");
	return slurm_source_job(scheduler, connection, deadline, ret, error);
}

int scheduler_list_jobs(const struct scheduler *scheduler, struct deadline deadline, struct listings *ret,
			struct error *error)
{
	if (is_pbs(scheduler))
		return pbs_list_jobs(scheduler, deadline, ret, error);
	return slurm_list_jobs(scheduler, deadline, ret, error);
}

int scheduler_route_to_job(const struct scheduler *scheduler, const struct listing *job, struct deadline deadline,
			   struct route *ret, struct error *error)
{
	if (is_pbs(scheduler))
		return pbs_route_to_job(job, ret, error);
	return slurm_route_to_job(scheduler, job, deadline, ret, error);
}
