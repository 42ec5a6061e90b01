/* watch-job JOB NODE SLURM_CONF: sleeps until one run of a job is over, then cleans up after it. */
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <syslog.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "base/program.h"
#include "cgroup/tree.h"
#include "login/lifetime.h"
#include "login/prepare.h"

#define WORK_MILLISECONDS 10000
#define RETRY_MILLISECONDS 2000

/* How long a job may be out of sight before it is given up: once its keeper has been seen, and before. */
#define VANISHED_MILLISECONDS 10000
#define UNSEEN_MILLISECONDS (60 * 60 * 1000)

static int own_procs = -1;

/*
 * The first move between cgroups after a quiet spell waits for an RCU grace period, some 20 ms, and those that follow
 * it closely do not. So we move to where we are, and that wait passes while the login is still on its way.
 */
static void take_on_wait(int number)
{
	const int before = errno;

	(void)number;
	(void)!write(own_procs, "0", 1);
	errno = before;
}

static void expect_logins(const struct cgroup *own)
{
	own_procs = attribute_open(own->dir, "cgroup.procs", O_WRONLY);
	sigaction(LOGIN_SIGNAL, &(struct sigaction){.sa_handler = take_on_wait, .sa_flags = SA_RESTART}, NULL);
}

/* Leaves the login's or the job's cgroups, whose end would be ours too. */
static void stand_aside(void)
{
	CLEANUP(cgroups_free) struct cgroups current = {0};
	struct cgroup own;
	struct error error;

	int r = cgroups_of_process(0, &current, &error);
	FOR_EACH(cgroup, &current) {
		cgroup_top(cgroup, &own);
		if (r == 0 &&
		    (cgroup_bears_on_devices(cgroup) || cgroup_has(cgroup, "freezer") || cgroup_has(cgroup, "memory")))
			r = cgroup_make_own(cgroup, "watchers", &own, &error);
		if (r == 0 && !text_equal(own.path, cgroup->path))
			r = cgroup_move(&own, 0, &error);
		if (r == 0 && cgroup_is_v2(&own))
			expect_logins(&own);
	}
	if (r < 0)
		syslog(LOG_WARNING, "%s", error.text);
}

static bool read_own_record(const char *job_id, struct record *record)
{
	struct error unused;
	CLEANUP(close_fd) int lock = record_lock(job_id, deadline_in(WORK_MILLISECONDS), &unused);

	(void)lock; /* only waited for: whoever started us writes the record under it */
	return record_read(job_id, record) == 0 && record->watcher == getpid();
}

static int look_for_job(const struct scheduler_options *options, struct scheduler *scheduler, struct job *ret)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};
	struct error unused;

	if (scheduler_open(scheduler, options, &unused) == 0)
		(void)scheduler_find_jobs(scheduler, ANY_USER, deadline_in(WORK_MILLISECONDS), &jobs, &unused);
	const struct job *job = jobs_find(&jobs, options->only_job);
	*ret = job ? *job : (struct job){.state = JOB_ENDING};
	return job ? 0 : -ENOENT;
}

static void have_owner_remembered(struct scheduler scheduler, uid_t uid)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};
	struct error unused;

	scheduler.options.only_job = NULL;
	(void)scheduler_find_jobs(&scheduler, uid, deadline_in(WORK_MILLISECONDS), &jobs, &unused);
}

/* After a Prolog: waits for the job to run, and prepares it so that its first login need not. */
static void see_job_started(const struct scheduler_options *options, struct record *record)
{
	struct deadline patience = deadline_in(UNSEEN_MILLISECONDS);
	struct scheduler scheduler;
	struct error error;
	struct job job;

	for (int pause = 20; !job_has_begun(&record->job) && deadline_pause(patience, pause);
	     pause += pause < 200 ? 10 : 0) {
		(void)look_for_job(options, &scheduler, &job);
		if (job.keeper)
			patience = deadline_in(VANISHED_MILLISECONDS);
		if (!read_own_record(options->only_job, record))
			return;
		if (job.state != JOB_RUNNING)
			continue;
		if (prepare_job(&scheduler, &job, deadline_in(WORK_MILLISECONDS), &error) < 0)
			syslog(LOG_WARNING, "cannot prepare job %s for logins: %s", job.id, error.text);
		record->job = job;
		have_owner_remembered(scheduler, job.uid);
		/* Of the cgroups made ahead of the scheduler, the one that it took is busy. */
		FOR_EACH(cgroup, &record->hook_made)
			if (!cgroup->ours)
				rmdir(cgroup->dir);
	}
}

static void see_job_ended(const struct job *job)
{
	scheduler_await_stage(job, RUN_TOLD_TO_END);
	if (scheduler_run_stage(job) == RUN_TOLD_TO_END)
		lifetime_end_logins(job->id, getpid());
	scheduler_await_stage(job, RUN_OVER);
}

static bool is_empty(const struct cgroup *cgroup)
{
	CLEANUP(pids_free) struct pids pids = {0};

	return cgroup_processes(cgroup, &pids) == 0 && pids.count == 0;
}

/*
 * The job's other steps may outlast its keeper. Whatever is in a cgroup of ours after them was moved there by the user,
 * and would go on opening the job's GPUs. The scheduler's is only left, with our filter on it, if a step has crashed.
 */
static void end_hook_cgroup(const struct scheduler_options *options, const struct cgroup *cgroup)
{
	CLEANUP(record_free) struct record next_run = {0};
	struct scheduler scheduler;
	struct error unused;
	struct job job;

	while (cgroup_stands(cgroup) && look_for_job(options, &scheduler, &job) == 0 &&
	       record_read(job.id, &next_run) < 0)
		(void)deadline_pause(deadline_in(WORK_MILLISECONDS), 200);
	struct deadline patience = deadline_in(WORK_MILLISECONDS);
	while (!cgroup->ours && cgroup_stands(cgroup) && !is_empty(cgroup))
		if (!deadline_pause(patience, 200))
			return;

	CLEANUP(close_fd) int lock = record_lock(options->only_job, deadline_in(WORK_MILLISECONDS), &unused);
	if (lock >= 0 && record_read(options->only_job, &next_run) < 0)
		(void)cgroup_destroy(cgroup, deadline_in(WORK_MILLISECONDS));
}

int main(int argc, char *argv[])
{
	CLEANUP(record_free) struct record record = {0};

	program_close_inherited();
	if (argc != 4 || chdir("/") < 0) {
		puts("watch-job is a part of pam_gpu_adopt, and not for use by hand");
		return 2;
	}
	const struct scheduler_options options = {SYSTEM_ROOT, .node = argv[2], .config = argv[3], .only_job = argv[1]};
	openlog("gpu-adopt", LOG_PID, LOG_AUTHPRIV);
	/* A limit of the login or the job that started us must not end us first. */
	(void)setrlimit(RLIMIT_CPU, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
	stand_aside();
	const bool is_wanted = read_own_record(argv[1], &record);
	lifetime_sweep_unrecorded();
	if (!is_wanted)
		return 0;

	see_job_started(&options, &record);
	lifetime_sweep();
	if (job_has_begun(&record.job))
		see_job_ended(&record.job);
	/* /run may be read-only for a while, or a frozen process may hold the lock. */
	while (record.watcher == getpid() && !lifetime_end(&record))
		(void)deadline_pause(deadline_in(RETRY_MILLISECONDS), RETRY_MILLISECONDS);
	FOR_EACH(cgroup, &record.hook_made)
		end_hook_cgroup(&options, cgroup);
	lifetime_sweep();
	return 0;
}
