#include "login/lifetime.h"

#include "base/cleanup.h"
#include "base/paths.h"
#include "base/program.h"
#include "cgroup/tree.h"
#include "login/choice.h"
#include "login/runtime_dir.h"

#define LOCK_MILLISECONDS 10000
#define KILL_MILLISECONDS 3000

int lifetime_watch(struct record *record, const struct scheduler *scheduler, struct error *error)
{
	const char *const argv[] = {HELPER("watch-job"), record->job.id, scheduler->options.node,
				    scheduler->options.config, NULL};
	struct process watcher;

	if (record_is_watched(record))
		return 0;
	int r = program_start(argv, &record->watcher, error);
	if (r < 0)
		return r;
	r = process_read(record->watcher, &watcher);
	if (r < 0)
		return error_system(error, r, "cannot follow %s", argv[0]);
	record->watcher_started = watcher.started;
	return 1;
}

int lifetime_save(struct record *record, const struct scheduler *scheduler, struct error *error)
{
	int r = lifetime_watch(record, scheduler, error);

	return r < 0 ? r : record_write(record, error);
}

static void clean_up(const char *job_id, const struct record *record, bool schedulers_too)
{
	struct deadline deadline = deadline_in(KILL_MILLISECONDS);

	/* A scheduler that crashed, or raced with a login, leaves processes and cgroups behind. */
	FOR_EACH(cgroup, &record->logins)
		if (cgroup->inode && (cgroup->ours || schedulers_too))
			(void)cgroup_destroy(cgroup, deadline);
	FOR_EACH(cgroup, &record->provided)
		(void)cgroup_destroy(cgroup, deadline);
	FOR_EACH(cgroup, &record->hook_made)
		if ((cgroup->ours || schedulers_too) && cgroup_stands(cgroup))
			rmdir(cgroup->dir);
	runtime_dir_remove(job_id);
	record_remove(job_id);
}

void lifetime_supersede(struct record *record)
{
	/* The scheduler may have taken over its old cgroups for the new run. */
	if (*record->job.id)
		clean_up(record->job.id, record, false);
	record_free(record);
}

void lifetime_end_logins(const char *job_id, pid_t watcher)
{
	CLEANUP(record_free) struct record record = {0};
	struct error unused;
	CLEANUP(close_fd) int lock = record_lock(job_id, deadline_in(LOCK_MILLISECONDS), &unused);

	if (lock < 0 || record_read(job_id, &record) < 0 || record.watcher != watcher)
		return;
	const struct cgroup *logins = cgroups_for_tracking(&record.logins);
	if (logins && logins->ours)
		(void)cgroup_destroy(logins, deadline_in(KILL_MILLISECONDS));
}

void lifetime_end(const char *job_id, pid_t watcher)
{
	CLEANUP(record_free) struct record record = {0};
	struct error unused;
	CLEANUP(close_fd) int lock = record_lock(job_id, deadline_in(LOCK_MILLISECONDS), &unused);

	if (lock >= 0 && record_read(job_id, &record) == 0 && record.watcher == watcher &&
	    (!job_has_begun(&record.job) || scheduler_run_stage(&record.job) == RUN_OVER)) {
		choice_withdraw(record.job.uid, job_id);
		clean_up(job_id, &record, true);
	}
}

void lifetime_sweep(void)
{
	CLEANUP(strings_free) struct strings ids = {0};
	CLEANUP(record_free) struct record record = {0};

	(void)records_list(&ids);
	FOR_EACH(id, &ids)
		if (record_read(*id, &record) == 0 &&
		    (!record_is_watched(&record) || (record.job.run && scheduler_run_stage(&record.job) == RUN_OVER)))
			lifetime_end(*id, record.watcher);
}
