/*
 * prepare-job JOB NODE SLURM_CONF MILLISECONDS [TEMPLATES]: run by the module for a job's first login.
 * A failure is one line.
 */
#include <errno.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "base/program.h"
#include "login/choice.h"
#include "login/prepare.h"

static int prepare(const struct scheduler_options *options, struct deadline deadline, struct error *error)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};
	struct scheduler scheduler;

	int r = scheduler_open(&scheduler, options, error);
	if (r == 0)
		r = scheduler_find_jobs(&scheduler, ANY_USER, deadline, &jobs, error);
	if (r < 0)
		return r;
	const struct job *job = jobs_find(&jobs, options->only_job);
	if (!job || job->state != JOB_RUNNING)
		return error_set(error, ESRCH, "the job is %s", job ? job_state_name(job->state) : "over");
	/* Logins do not depend on it, and `use` says if it is missing. */
	(void)choices_provide(deadline, error);
	return prepare_job(&scheduler, job, deadline, error);
}

int main(int argc, char *argv[])
{
	uint64_t milliseconds;
	struct error error;

	program_close_inherited();
	if (argc < 5 || argc > 6 || text_to_number(argv[4], INT_MAX, &milliseconds) < 0) {
		puts("prepare-job is a part of pam_gpu_adopt, and not for use by hand");
		return 2;
	}
	const struct scheduler_options options = {SYSTEM_ROOT, .node = argv[2], .config = argv[3], .only_job = argv[1],
						  .cgroup_templates = argv[5]};
	if (prepare(&options, deadline_in((int)milliseconds), &error) == 0)
		return 0;
	puts(error.text);
	return 1;
}
