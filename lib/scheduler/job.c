#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "scheduler/scheduler.h"

bool job_has_begun(const struct job *job)
{
	return job->keeper || job->run;
}

bool job_is_same_run(const struct job *job, const struct job *other)
{
	return job->run == other->run && job->keeper == other->keeper && (job->run || job->started == other->started);
}

bool job_id_matches(const char *id, const char *typed)
{
	const char *rest = text_after(id, typed);

	return *typed && rest && (!*rest || *rest == '.');
}

int jobs_add(struct jobs *jobs, const struct job *job)
{
	struct job *slot = LIST_ADD(jobs);

	if (!slot)
		return -ENOMEM;
	*slot = *job;
	return 0;
}

static int compare_age(const void *left, const void *right)
{
	const struct job *a = left, *b = right;

	if (a->started != b->started)
		return a->started < b->started ? -1 : 1;
	return strverscmp(a->id, b->id);
}

void jobs_sort(struct jobs *jobs)
{
	if (jobs->count > 0)
		qsort(jobs->items, jobs->count, sizeof(*jobs->items), compare_age);
}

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
		[JOB_UNCONTAINED] = "uncontained", [JOB_SILENT] = "silent",     [JOB_UNREADABLE] = "unreadable",
		[JOB_ENDING] = "ending",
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
	cgroups_free(&cgroups->processes);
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
