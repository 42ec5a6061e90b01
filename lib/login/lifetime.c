#include "login/lifetime.h"

#include <errno.h>
#include <string.h>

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

bool lifetime_end(const struct record *known)
{
	CLEANUP(record_free) struct record latest = {0};
	const char *job_id = known->job.id;
	struct error unused;
	CLEANUP(close_fd) int lock = record_lock(job_id, deadline_in(LOCK_MILLISECONDS), &unused);

	if (lock < 0)
		return false;
	int r = record_read(job_id, &latest);
	if (r < 0 && r != -ENOENT && r != -EBADMSG && r != -ENAMETOOLONG)
		return false;

	const struct record *record = r < 0 ? known : &latest;
	if (record->watcher == known->watcher &&
	    (!job_has_begun(&record->job) || scheduler_run_stage(&record->job) == RUN_OVER)) {
		choice_withdraw(record->job.uid, job_id);
		clean_up(job_id, record, true);
	}
	return true;
}

void lifetime_sweep(void)
{
	CLEANUP(strings_free) struct strings ids = {0};
	CLEANUP(record_free) struct record record = {0};

	(void)records_list(&ids);
	FOR_EACH(id, &ids)
		if (record_read(*id, &record) == 0 &&
		    (job_has_begun(&record.job) ? scheduler_run_stage(&record.job) == RUN_OVER
						: !record_is_watched(&record)))
			(void)lifetime_end(&record);
}

/* Whoever prepares a job holds its lock until all that they have made is in the record. */
static void remove_if_abandoned(const char *path, const char *job_id, bool even_if_recorded)
{
	CLEANUP(record_free) struct record record = {0};
	struct error unused;
	CLEANUP(close_fd) int lock = record_lock(job_id, deadline_in(0), &unused);

	if (lock >= 0 && (even_if_recorded || record_read(job_id, &record) == -ENOENT))
		(void)remove(path);
}

void lifetime_sweep_unrecorded(void)
{
	CLEANUP(strings_free) struct strings drafts = {0}, made = {0};
	CLEANUP(cgroups_free) struct cgroups hierarchies = {0};
	char job_id[JOB_ID_SIZE];
	struct error unused;
	struct cgroup top;

	/* file_replace() writes .NAME.XXXXXX first. */
	(void)paths_matching(&drafts, STATE_DIR "/jobs/.*.??????");
	FOR_EACH(path, &drafts) {
		const char *name = path_name(*path) + 1;

		if (TEXT_FORMAT(job_id, "%.*s", (int)(strrchr(name, '.') - name), name) == 0)
			remove_if_abandoned(*path, job_id, true);
	}

	(void)cgroups_of_process(0, &hierarchies, &unused);
	FOR_EACH(hierarchy, &hierarchies) {
		cgroup_top(hierarchy, &top);
		(void)paths_matching(&made, "%s/" OWN_CGROUPS "/" LOGINS_CGROUP "*", top.dir);
	}
	FOR_EACH(path, &made)
		remove_if_abandoned(*path, path_name(*path) + strlen(LOGINS_CGROUP), false);
}
