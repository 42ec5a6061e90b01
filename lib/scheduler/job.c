#include "base/cleanup.h"
#include "scheduler/scheduler.h"

struct job *jobs_find(const struct jobs *jobs, const char *id)
{
	FOR_EACH(job, jobs)
		if (text_equal(job->id, id))
			return job;
	return NULL;
}

const char *job_state_name(enum job_state state)
{
	static const char *const names[] = {
		[JOB_RUNNING] = "running",         [JOB_STARTING] = "starting", [JOB_SUSPENDED] = "suspended",
		[JOB_UNCONTAINED] = "uncontained", [JOB_SILENT] = "silent",     [JOB_ENDING] = "ending",
	};

	return names[state];
}

void jobs_free(struct jobs *jobs)
{
	free(jobs->items);
	*jobs = (struct jobs){0};
}

void job_cgroups_free(struct job_cgroups *cgroups)
{
	cgroups_free(&cgroups->job);
	cgroups_free(&cgroups->logins);
	cgroups_free(&cgroups->keeper);
}

void listings_free(struct listings *listings)
{
	free(listings->items);
	*listings = (struct listings){0};
}

void route_free(struct route *route)
{
	strings_free(&route->command);
}

void job_extras_free(struct job_extras *extras)
{
	strings_free(&extras->variables);
	close_fd(&extras->mount_namespace);
	close_fd(&extras->pid_namespace);
	close_fd(&extras->user_namespace);
}
