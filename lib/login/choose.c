#include <errno.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "cgroup/tree.h"
#include "login/account.h"
#include "login/choice.h"
#include "login/login.h"
#include "login/source.h"
#include "login/ticket.h"

/* Kept back from the wait for a starting job, so that its step has time for the last question. */
#define ANSWER_MILLISECONDS 300

/* An early look needs no choice, unless that might refuse. */
static bool must_choose(const struct login *login)
{
	return login->is_final || login->settings->action_unknown != ACTION_NEWEST;
}

/* The newest of the jobs in the best state, or NULL. One that is surely the user's comes before one that may be. */
static const struct job *best_job(const struct jobs *jobs)
{
	const struct job *best = NULL;

	FOR_EACH(job, jobs)
		if (!best || best->uid == ANY_USER || (job->uid != ANY_USER && job->state <= best->state))
			best = job;
	return best;
}

bool login_is_prepared(struct login *login)
{
	if (!login->is_prepared || !job_is_same_run(&login->record.job, &login->job))
		login->is_prepared =
			record_read(login->job.id, &login->record) == 0 && record_is_ready(&login->record, &login->job);
	return login->is_prepared;
}

/*
 * The usual login is into a job that an earlier one has prepared, and has nothing to choose. It takes the job from its
 * record and leaves out a round of questions, since the scheduler is asked when the login is adopted.
 */
static bool recall_job(struct login *login, struct jobs *jobs)
{
	const struct settings *settings = login->settings;
	CLEANUP(strings_free) struct strings ids = {0};
	struct record *record = &login->record;

	/* Under these, a job that is found to be ending only in the session phase would not stop the login. */
	if (!settings->enforce || settings->action_no_jobs != ACTION_DENY)
		return false;
	if (scheduler_recall_jobs(&login->scheduler, login->account->pw_uid, &ids) < 0 ||
	    (ids.count > 1 && must_choose(login)))
		return false;
	FOR_EACH(id, &ids) {
		const struct job *job = &record->job;

		if (record_read(*id, record) == 0 && job->uid == login->account->pw_uid && *job->address &&
		    record_is_ready(record, job) && process_lives(job->keeper, job->started) &&
		    !cgroups_frozen(&record->logins))
			return login->is_prepared = jobs_add(jobs, job) == 0;
	}
	record_free(record);
	return false;
}

/* A launcher may connect before this node has finished setting the job up. */
static int find_jobs_patiently(const struct login *login, struct jobs *jobs, struct error *error)
{
	const struct deadline patience =
		deadline_before(deadline_within(login->deadline, EARLY_MILLISECONDS), ANSWER_MILLISECONDS);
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

	if (record_read_for(job, &record) < 0)
		return false;
	const struct cgroup *logins = cgroups_for(&record.logins, "freezer");
	if (logins)
		(void)cgroup_processes(logins, &pids);
	FOR_EACH(pid, &pids)
		if (process_owner(*pid, &owner) == 0 && owner == job->uid)
			return true;
	return false;
}

static int take(struct login *login, const struct job *job, enum why why)
{
	login->job = *job;
	login->why = why;
	return 0;
}

/* Nothing says which job is meant. */
static int guess(struct login *login, const struct jobs *jobs, struct error *error)
{
	if (login->settings->action_unknown != ACTION_NEWEST) {
		login->obstacle = OBSTACLE_SEVERAL;
		return error_set(error, EPERM,
				 "unable to determine source job\n"
				 "You have several jobs on this node. Name one with `gpu-adopt connect`: see "
				 "`gpu-adopt ssh-config`.");
	}
	/* Oldest first: an IDE's reconnect must find its server, whatever has started since. */
	FOR_EACH(job, jobs)
		if (job->state == JOB_RUNNING && is_in_use(job))
			return take(login, job, WHY_IN_USE);
	return take(login, best_job(jobs), WHY_NEWEST);
}

/* At least one of the jobs runs. */
static int choose_among(struct login *login, const struct jobs *jobs, struct error *error)
{
	CLEANUP(jobs_free) struct jobs candidates = {0};
	char choice[JOB_ID_SIZE];
	unsigned running = 0;

	FOR_EACH(job, jobs)
		running += job->state == JOB_RUNNING;
	choice_read(login->account->pw_uid, choice);
	const bool stays_outside = text_equal(choice, CHOICE_NONE) && account_is_admin(login->account, login->settings);
	if (running == 1 && !stays_outside)
		return take(login, best_job(jobs), WHY_ONLY);

	const struct job *source = source_job(login, jobs, &candidates), *chosen = jobs_find(jobs, choice);
	if (source)
		return take(login, source, WHY_SOURCE);
	if (chosen && chosen->state == JOB_RUNNING)
		return take(login, chosen, WHY_USE);
	if (!stays_outside)
		return guess(login, candidates.count > 0 ? &candidates : jobs, error);
	login->obstacle = OBSTACLE_USE_NONE;
	return error_set(error, EPERM, "you ran `gpu-adopt use none`, which `gpu-adopt use --clear` undoes");
}

static const struct job *job_with_ticket(const struct login *login, const struct jobs *jobs)
{
	FOR_EACH(job, jobs)
		if (login->connection &&
		    ticket_exists(job->id, login->account->pw_uid, login->connection, login->is_final))
			return job;
	return NULL;
}

int login_refuse_job(struct login *login, const struct job *job, struct error *error)
{
	if (job)
		login->job = *job;
	login->obstacle = OBSTACLE_NO_JOB;
	scheduler_explain(&login->scheduler, job, error);
	return -ENOENT;
}

int login_choose(struct login *login, struct error *error)
{
	const struct scheduler_options options = settings_for_scheduler(login->settings, SYSTEM_ROOT);
	CLEANUP(jobs_free) struct jobs jobs = {0};

	int r = scheduler_open(&login->scheduler, &options, error);
	if (r == 0 && !recall_job(login, &jobs))
		r = find_jobs_patiently(login, &jobs, error);
	if (r < 0) {
		login->obstacle = OBSTACLE_SCHEDULER;
		return error_set(error, r, "%s\nThis node cannot tell whose jobs it runs. Tell an admin.", error->text);
	}

	/* `connect` asks for exactly one job, so no other is taken in its place. */
	const struct job *asked = job_with_ticket(login, &jobs), *best = asked ? asked : best_job(&jobs);
	if (!best || best->state != JOB_RUNNING)
		return login_refuse_job(login, best, error);
	login->job = *best;
	if (!login->is_final && login_is_prepared(login))
		record_announce_login(&login->record);
	if (asked)
		return take(login, asked, WHY_CONNECT);
	return must_choose(login) ? choose_among(login, &jobs, error) : 0;
}

void login_free(struct login *login)
{
	record_free(&login->record);
	strings_free(&login->variables);
}
