#include <errno.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "cgroup/tree.h"
#include "login/login.h"

#define STARTING_MILLISECONDS 3000

/* The newest of the jobs in the best state, or NULL. One that is surely the user's comes before one that may be. */
static const struct job *best_job(const struct jobs *jobs)
{
	const struct job *best = NULL;

	FOR_EACH(job, jobs)
		if (!best || best->uid == ANY_USER || (job->uid != ANY_USER && job->state <= best->state))
			best = job;
	return best;
}

/* A launcher may connect before this node has finished setting the job up. */
static int find_jobs_patiently(const struct login *login, struct jobs *jobs, struct error *error)
{
	struct deadline patience = deadline_within(login->deadline, STARTING_MILLISECONDS);
	bool was_starting = false;

	for (;;) {
		int r = scheduler_find_jobs(&login->scheduler, login->account->pw_uid, login->deadline, jobs, error);
		const struct job *best = best_job(jobs);

		/* Between its Prolog and its first step, a job is nowhere to be seen. */
		was_starting |= best && best->state == JOB_STARTING;
		if (r < 0 || !was_starting || (best && best->state == JOB_RUNNING) || !deadline_pause(patience, 50))
			return r;
		jobs_free(jobs);
	}
}

/* Whether an earlier login, or something that it started, is still in the job. */
static bool is_in_use(const struct job *job)
{
	CLEANUP(record_free) struct record record = {0};
	CLEANUP(pids_free) struct pids pids = {0};
	uid_t owner;

	if (record_read(job->id, &record) < 0 || !record_is_for(&record, job))
		return false;
	const struct cgroup *logins = cgroups_for(&record.logins, "freezer");
	if (logins)
		(void)cgroup_processes(logins, &pids);
	FOR_EACH(pid, &pids)
		if (process_owner(*pid, &owner) == 0 && owner == job->uid)
			return true;
	return false;
}

static int choose_among_several(struct login *login, const struct jobs *jobs, struct error *error)
{
	if (login->settings->action_unknown != ACTION_NEWEST) {
		login->obstacle = OBSTACLE_SEVERAL;
		return error_set(
			error, EPERM,
			"unable to determine source job\n"
			"You have several jobs on this node. Enter one with `srun --jobid=JOB --overlap --pty bash`.");
	}
	/* Oldest first: an IDE's reconnect must find its server, whatever has started since. */
	FOR_EACH(job, jobs) {
		if (job->state == JOB_RUNNING && is_in_use(job)) {
			login->job = *job;
			login->why = "in-use";
			return 0;
		}
	}
	login->why = "newest";
	return 0;
}

int login_choose(struct login *login, struct error *error)
{
	const struct scheduler_options options = settings_for_scheduler(login->settings, SYSTEM_ROOT);
	CLEANUP(jobs_free) struct jobs jobs = {0};
	unsigned running = 0;

	int r = scheduler_open(&login->scheduler, &options, error);
	if (r == 0)
		r = find_jobs_patiently(login, &jobs, error);
	if (r < 0) {
		login->obstacle = OBSTACLE_SCHEDULER;
		return error_set(error, r, "%s\nThis node cannot tell whose jobs it runs. Tell an admin.", error->text);
	}

	const struct job *best = best_job(&jobs);
	if (best)
		login->job = *best;
	if (!best || best->state != JOB_RUNNING) {
		login->obstacle = OBSTACLE_NO_JOB;
		scheduler_explain(&login->scheduler, best, error);
		return -ENOENT;
	}

	FOR_EACH(job, &jobs)
		running += job->state == JOB_RUNNING;
	if (running > 1)
		return choose_among_several(login, &jobs, error);
	login->why = "only";
	return 0;
}

void login_free(struct login *login)
{
	record_free(&login->record);
	strings_free(&login->variables);
}
