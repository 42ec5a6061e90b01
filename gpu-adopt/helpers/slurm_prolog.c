/* As root, before the job's first process: records its GPUs and puts the filter where its processes will be. */
#include <errno.h>
#include <string.h>
#include <syslog.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "cgroup/filter.h"
#include "cgroup/tree.h"
#include "gpu/access.h"
#include "login/lifetime.h"
#include "login/settings.h"
#include "slurm/allocation.h"
#include "slurm/hostlist.h"
#include "slurm/site.h"
#include "slurm_hook.h"

#define LOCK_MILLISECONDS 10000
#define CONTROLLER_MILLISECONDS 5000

struct prolog {
	struct job job;
	struct scheduler scheduler;
	struct site site;
	struct inventory inventory;
	struct rules rules;
	struct record record;
};

static void prolog_free(struct prolog *prolog)
{
	inventory_free(&prolog->inventory);
	rules_free(&prolog->rules);
	record_free(&prolog->record);
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value ? value : "";
}

static int keep_cgroup(struct cgroup *cgroup, struct record *record, struct error *error)
{
	int r = cgroup_identify(cgroup);

	if (r == 0)
		r = cgroups_add(&record->hook_made, cgroup);
	return r < 0 ? error_system(error, r, "%s", cgroup->dir) : 0;
}

/* Slurm takes over a job's cgroup that is already there, and removes it at the job's end. */
static int filter_ahead_of_slurm(struct prolog *prolog, const struct cgroup *scope, const char *name,
				 struct error *error)
{
	struct cgroup cgroup;

	int r = cgroup_at(scope, &cgroup, "%s/%s", scope->path, name);
	if (r == 0)
		r = directory_make(cgroup.dir, 0755);
	if (r < 0)
		return error_system(error, r, "cannot make the cgroup %s/%s", scope->dir, name);
	r = keep_cgroup(&cgroup, &prolog->record, error);

	/* Under RunInJob, Slurm has been here first. */
	if (r == 0 && prolog->site.constrains_devices)
		r = filter_is_foreign(&cgroup, error);
	if (r != 0)
		return r < 0 ? r : 0;
	return filter_apply_as_fallback(&cgroup, &prolog->rules, error);
}

static int filter_on_v2(struct prolog *prolog, struct error *error)
{
	const char *sluid = variable("SLURM_JOB_SLUID");
	struct cgroup scope;
	char name[80];

	/* Which name Slurm will use depends on its release and on CgroupJobIdPaths, so both get the filter. */
	(void)TEXT_FORMAT(name, "job_%s", prolog->job.id);
	int r = site_jobs_cgroup(&prolog->scheduler, &scope, error);
	if (r == 0)
		r = filter_ahead_of_slurm(prolog, &scope, name, error);
	return r == 0 && *sluid ? filter_ahead_of_slurm(prolog, &scope, sluid, error) : r;
}

/* Slurm makes no devices cgroup, so the TaskProlog moves each task into one of ours. */
static int filter_on_v1(struct prolog *prolog, const struct cgroup *hierarchy, struct error *error)
{
	char name[80], procs[PATH_SIZE + 16];
	struct cgroup cgroup;

	(void)TEXT_FORMAT(name, "steps-%s", prolog->job.id);
	int r = cgroup_make_own(hierarchy, name, &cgroup, error);
	if (r == 0)
		r = keep_cgroup(&cgroup, &prolog->record, error);
	if (r == 0)
		r = filter_apply(&cgroup, &prolog->rules, error);
	if (r < 0)
		return r;
	/* That lets the owner move in their own processes, and nothing more. */
	(void)TEXT_FORMAT(procs, "%s/cgroup.procs", cgroup.dir);
	return chown(procs, prolog->job.uid, (gid_t)-1) < 0 ? error_system(error, errno, "%s", procs) : 0;
}

static int filter(struct prolog *prolog, struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups current = {0};
	int r = cgroups_of_process(0, &current, error);

	if (r < 0)
		return r;
	const struct cgroup *v1 = cgroups_find(&current, "devices");
	if (!v1)
		return filter_on_v2(prolog, error);
	return prolog->site.constrains_devices ? 0 : filter_on_v1(prolog, v1, error);
}

static int note_gpu(const struct gpu *gpu, struct prolog *prolog)
{
	struct record *record = &prolog->record;
	char note[PATH_SIZE];

	if (gpu->held) {
		int number = getenv("SLURM_JOB_GPUS") || !getenv("CUDA_VISIBLE_DEVICES") ? gpu->index
											 : allocation_file_number(gpu);

		(void)TEXT_APPEND(record->hook_gpus, "%s%d", *record->hook_gpus ? "," : "", gpu->index);
		(void)TEXT_FORMAT(note, NOTE_HELD "%d %s", number, gpu->files.items[gpu->files.count - 1].path);
		return strings_add(&record->hook_notes, note);
	}
	/* Where Slurm's filter may replace ours, it is not for us to fail a task over what that opens. */
	FOR_EACH(file, &gpu->files) {
		(void)TEXT_FORMAT(note, NOTE_CLOSED "%s", file->path);
		if (!prolog->site.constrains_devices &&
		    rules_close(&prolog->rules, file->block, file->major, file->minor) &&
		    strings_add(&record->hook_notes, note) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int take_notes(struct prolog *prolog, struct error *error)
{
	struct record *record = &prolog->record;
	int r = prolog->site.constrains_devices ? strings_add(&record->hook_notes, NOTE_RENUMBERED) : 0;

	record->from_hook = true;
	FOR_EACH(gpu, &prolog->inventory.gpus)
		if (r == 0)
			r = note_gpu(gpu, prolog);
	return r < 0 ? error_system(error, r, "cannot record the job's GPUs") : 0;
}

static int confine(struct prolog *prolog, struct error *error)
{
	struct record *record = &prolog->record;
	CLEANUP(close_fd) int lock = record_lock(prolog->job.id, deadline_in(LOCK_MILLISECONDS), error);

	if (lock < 0)
		return lock;
	/* Under RunInJob a login may have come first. Any other record is of an earlier run, or an earlier call. */
	(void)record_read(prolog->job.id, record);
	if (record->from_hook || !record->job.keeper || !process_lives(record->job.keeper, record->job.started)) {
		lifetime_supersede(record);
		record->job = prolog->job;
	}

	int r = take_notes(prolog, error);
	if (r == 0)
		r = filter(prolog, error);
	if (r == 0)
		r = lifetime_save(record, &prolog->scheduler, error);
	if (r < 0)
		FOR_EACH(cgroup, &record->hook_made)
			rmdir(cgroup->dir);
	return r;
}

/* The environment says which GPUs the job has, except in two cases, where slurmctld is asked. */
static int hold_allocation(struct prolog *prolog, struct error *error)
{
	/* Under RunInJob, 24.11 fills it in from the wrong node's list on all nodes but the job's first. */
	bool may_be_wrong =
		prolog->site.runs_in_job && hostlist_find(variable("SLURM_JOB_NODELIST"), prolog->scheduler.node) != 0;
	/* For a job with GPUs of several types it names those of one type. That is too few, but safe. */
	bool may_be_short =
		prolog->inventory.has_several_types && (getenv("SLURM_JOB_GPUS") || getenv("CUDA_VISIBLE_DEVICES"));

	if (may_be_wrong || may_be_short) {
		int r = scheduler_job_gpus(&prolog->scheduler, &prolog->job, deadline_in(CONTROLLER_MILLISECONDS),
					   &prolog->inventory, error);

		if (r == 0 || may_be_wrong)
			return r;
		syslog(LOG_WARNING, "if job %s has GPUs of several types, only one type opens: %s", prolog->job.id,
		       error->text);
	}
	return allocation_from_prolog(getenv("SLURM_JOB_GPUS"), getenv("CUDA_VISIBLE_DEVICES"), &prolog->inventory,
				      error);
}

int run_prolog(const char *job_id, struct error *error)
{
	CLEANUP(prolog_free) struct prolog prolog = {0};
	struct settings settings;
	uint64_t uid;

	if (TEXT_COPY(prolog.job.id, job_id) < 0 || text_to_number(variable("SLURM_JOB_UID"), UINT32_MAX, &uid) < 0)
		return error_set(error, EINVAL, "SLURM_JOB_ID or SLURM_JOB_UID is not as slurmd sets it");
	prolog.job.uid = (uid_t)uid;

	/* A slip in the settings is no reason to drain the node: the logins will tell of it. */
	(void)settings_load(&settings, SYSTEM_ROOT, 0, NULL, error);
	const struct scheduler_options options = {SYSTEM_ROOT, .node = variable("SLURMD_NODENAME"),
						  .config = variable("SLURM_CONF")};
	int r = scheduler_open(&prolog.scheduler, &options, error);
	if (r == 0)
		r = site_read(&prolog.scheduler, &prolog.site, error);
	if (r < 0)
		return r;

	/* Filtered, but with Slurm's CUDA_VISIBLE_DEVICES, the job would find no GPU at all. */
	if (!settings.has_task_prolog && !site_runs_our_task_prolog(&prolog.site)) {
		syslog(LOG_WARNING,
		       "job %s is left as Slurm made it; to confine jobs, add TaskProlog=" HELPER(
			       "slurm-hook") " to %s, or run it from your own TaskProlog",
		       job_id, prolog.scheduler.config);
		return 0;
	}
	r = scheduler_inventory(&prolog.scheduler, &prolog.inventory, error);
	if (r < 0 || !prolog.inventory.schedules_gpus)
		return r;
	/* With no extern step, the job's cgroup and its filter would go after each step. */
	if (!prolog.site.contains)
		return error_set(error, EINVAL, "%s needs PrologFlags=Contain", prolog.scheduler.config);

	r = hold_allocation(&prolog, error);
	if (r == 0)
		r = gpus_rules(&prolog.inventory, &prolog.rules, error);
	return r < 0 ? r : confine(&prolog, error);
}
