/*
 * What pbs-hook.py runs as root, to confine a job's own processes like its logins. A failure is one line.
 *   pbs-hook begin JOB        before the job is on the node
 *   pbs-hook launch JOB PID   before a process of it starts; prints the variables that the process must get
 *   pbs-hook preterm JOB      when the mom is about to end it
 */
#include <errno.h>
#include <limits.h>
#include <sys/resource.h>
#include <syslog.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "base/program.h"
#include "cgroup/probe.h"
#include "doctor/pam_settings.h"
#include "login/lifetime.h"
#include "login/prepare.h"
#include "pbs/cgroups.h"
#include "pbs/ending.h"
#include "pbs/grant.h"
#include "pbs/pbs.h"

#define WORK_MILLISECONDS 20000

/* We stand in for the process, since only the kernel can tell what opens where it now is. */
static int verify(pid_t pid, const struct record *record, struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups cgroups = {0};

	int r = cgroups_of_process(pid, &cgroups, error);
	const struct cgroup *devices = cgroups_for(&cgroups, "devices");
	if (r == 0 && devices)
		r = cgroup_move(devices, 0, error);
	return r < 0 ? r : probe_verify(&record->closed, error);
}

static int find_job(const struct scheduler *scheduler, struct job *ret, struct error *error)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};

	int r = scheduler_find_jobs(scheduler, ANY_USER, deadline_in(WORK_MILLISECONDS), &jobs, error);
	const struct job *job = jobs_find(&jobs, scheduler->options.only_job);
	*ret = job ? *job : (struct job){0};
	if (r == 0 && !job_has_begun(ret))
		return error_set(error, ESRCH, "the mom's file of it is missing or unreadable; see `gpu-adopt doctor`");
	return r;
}

static int launch(const struct scheduler *scheduler, const struct job *job, pid_t pid, struct error *error)
{
	const struct deadline deadline = deadline_in(WORK_MILLISECONDS);
	CLEANUP(record_free) struct record record = {0};

	/* What a job that has just ended left running may still be on this job's GPUs. */
	lifetime_sweep();
	int r = prepare_job(scheduler, job, deadline, error);
	if (r == 0 && record_read_for(job, &record) < 0)
		r = error_set(error, ESRCH, "it ended while it was being prepared");
	if (r == 0)
		r = cgroups_take_process(scheduler, job, pid, error);
	if (r == 0)
		r = verify(pid, &record, error);
	FOR_EACH(variable, &record.variables)
		if (r == 0)
			puts(*variable);
	return r;
}

/* A PBS that makes cgroups on v2 follows a job's processes by them, so they must stay where it puts them. */
static bool is_left_to_pbs(const struct settings *settings)
{
	CLEANUP(cgroups_free) struct cgroups own = {0};
	struct error unused;

	return *settings->pbs_cgroup && cgroups_of_process(0, &own, &unused) == 0 && !cgroups_find(&own, "memory");
}

int main(int argc, char *argv[])
{
	const bool begins = argc == 3 && text_equal(argv[1], "begin");
	const bool ends = argc == 3 && text_equal(argv[1], "preterm");
	const struct rlimit unlimited = {RLIM_INFINITY, RLIM_INFINITY};
	struct scheduler scheduler;
	struct settings settings;
	struct error error;
	struct job job;
	uint64_t pid = 0;

	program_close_inherited();
	if (!begins && !ends &&
	    (argc != 4 || !text_equal(argv[1], "launch") || text_to_number(argv[3], INT_MAX, &pid) < 0)) {
		puts("pbs-hook is run by pbs-hook.py. Install that with: qmgr <" HELPER("pbs-hook.qmgr"));
		return 2;
	}
	/* At a launch we inherit the limits that the job asked for. */
	(void)setrlimit(RLIMIT_FSIZE, &unlimited);
	(void)setrlimit(RLIMIT_AS, &unlimited);
	pam_settings_in_force(SYSTEM_ROOT, &settings);
	if (is_left_to_pbs(&settings))
		return 0;
	struct scheduler_options options = settings_for_scheduler(&settings, SYSTEM_ROOT);
	options.only_job = begins ? NULL : argv[2];

	int r = pbs_open(&scheduler, &options, &error);
	if (r == 0)
		r = begins ? grant_promise(&scheduler, argv[2], &error) : find_job(&scheduler, &job, &error);
	if (r == 0 && !begins)
		r = ends ? ending_note(&job, &error) : launch(&scheduler, &job, (pid_t)pid, &error);
	if (r == 0)
		return 0;
	openlog("gpu-adopt", LOG_PID, LOG_AUTHPRIV);
	syslog(LOG_ERR, "job %s %s: %s", argv[2],
	       ends ? "keeps its logins until the mom removes its file" : "cannot be confined, so it does not start",
	       error.text);
	puts(error.text);
	return 1;
}
