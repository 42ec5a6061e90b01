/* A job's cgroups. They come from where its extern slurmstepd is, since their names change between releases. */
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "cgroup/tree.h"
#include "slurm/backend.h"

#define V2_KEEPER "/step_extern/slurm"

/* The length of the job's own path at the start of the keeper's, or 0. */
static size_t job_path_length(const struct job *job, const struct cgroup *keeper)
{
	size_t length = strlen(keeper->path);
	char name[80];

	/* v2: SCOPE/JOB/step_extern/slurm, where JOB is job_ID or, from 26.05, an opaque name. */
	if (cgroup_is_v2(keeper))
		return length > strlen(V2_KEEPER) && text_equal(keeper->path + length - strlen(V2_KEEPER), V2_KEEPER)
			       ? length - strlen(V2_KEEPER)
			       : 0;

	/* v1: slurm/uid_UID/job_ID, or below it. The path is the same in each hierarchy that Slurm uses. */
	(void)TEXT_FORMAT(name, "/uid_%u/job_%s", job->uid, job->id);
	const char *at = strstr(keeper->path, name);
	return at && path_is_within(at, name) ? (size_t)(at - keeper->path) + strlen(name) : 0;
}

static int add_if_present(struct cgroups *cgroups, const struct cgroup *hierarchy, const char *job_path,
			  const char *below)
{
	struct cgroup cgroup;

	if (cgroup_at(hierarchy, &cgroup, "%s%s", job_path, below) < 0 || cgroup_identify(&cgroup) < 0)
		return 0;
	return cgroups_add(cgroups, &cgroup);
}

int slurm_job_cgroups(const struct job *job, struct job_cgroups *ret, struct error *error)
{
	char job_path[PATH_SIZE] = "";
	bool v2 = false;

	if (job->keeper <= 0)
		return error_set(error, ESRCH, "cannot see the slurmstepd of job %s", job->id);
	int r = cgroups_of_process(job->keeper, &ret->keeper, error);
	if (r < 0)
		return r;

	FOR_EACH(keeper, &ret->keeper) {
		size_t length = job_path_length(job, keeper);

		if (length > 0) {
			(void)TEXT_FORMAT(job_path, "%.*s", (int)length, keeper->path);
			v2 = cgroup_is_v2(keeper);
		}
	}
	FOR_EACH(keeper, &ret->keeper) {
		if (!*job_path || cgroup_is_v2(keeper) != v2)
			continue;
		if (add_if_present(&ret->job, keeper, job_path, "") < 0 ||
		    add_if_present(&ret->logins, keeper, job_path, v2 ? "/step_extern/user" : "/step_extern") < 0)
			return error_system(error, ENOMEM, "cannot list the job's cgroups");
	}
	if (!cgroups_for(&ret->logins, "freezer"))
		return error_set(error, ENOENT, "job %s has no cgroup; slurm.conf needs ProctrackType=proctrack/cgroup",
				 job->id);
	return 0;
}
