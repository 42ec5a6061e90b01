#include "pbs/cgroups.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "cgroup/limits.h"
#include "cgroup/tree.h"
#include "pbs/layout.h"
#include "pbs/pbs.h"
#include "pbs/share.h"

/* Where everything belongs, whether it has been made yet or not. */
struct plan {
	struct job_cgroups of_job;
	struct cgroups hooks; /* made by PBS's hook */
	struct cgroups own;   /* to be made by us, parents first */
};

static void plan_free(struct plan *plan)
{
	job_cgroups_free(&plan->of_job);
	cgroups_free(&plan->hooks);
	cgroups_free(&plan->own);
}

static int child_of(const struct cgroup *parent, const char *name, bool ours, struct cgroup *ret)
{
	int r = cgroup_at(parent, ret, "%s/%s", text_equal(parent->path, "/") ? "" : parent->path, name);

	ret->ours = ours;
	return r;
}

static int find_tops(struct cgroups *ret, struct error *error)
{
	int r = cgroups_of_process(0, ret, error);

	FOR_EACH(cgroup, ret)
		cgroup_top(cgroup, cgroup);
	return r;
}

static const char *templates(const struct scheduler *scheduler)
{
	return scheduler->options.cgroup_templates ? scheduler->options.cgroup_templates : "";
}

/* The hook leaves a note of each job that it takes on. Without the job's cgroup, its limits would not hold. */
static int require_no_hook(const struct scheduler *scheduler, const struct job *job, struct error *error)
{
	char note[PATH_SIZE];

	(void)TEXT_FORMAT(note, "%s/mom_priv/hooks/hook_data/%s", scheduler->spool, job->id);
	if (!*templates(scheduler) && !file_exists(note))
		return 0;
	return error_set(error, ENOENT,
			 "the cgroup that PBS's hook makes for the job is not there: "
			 "the job is ending, or pbs_cgroup in " SETTINGS_FILE " must give its path");
}

static int find_hooks(const struct scheduler *scheduler, const struct job *job, const struct cgroups *tops,
		      struct cgroups *ret, struct error *error)
{
	CLEANUP(strings_free) struct strings paths = {0};
	struct cgroup cgroup;

	int r = layout_paths(templates(scheduler), job->id, &paths, error);
	if (r < 0)
		return r;
	FOR_EACH(path, &paths) {
		FOR_EACH(top, tops) {
			/* Beside v1, what stands in the v2 hierarchy is systemd's mirror of a slice. */
			if (cgroup_is_v2(top) && cgroups_find(tops, "memory"))
				continue;
			if (child_of(top, *path, false, &cgroup) == 0 && file_exists(cgroup.dir) &&
			    cgroups_add(ret, &cgroup) < 0)
				return error_system(error, ENOMEM, "cannot list the job's cgroups");
		}
		if (ret->count > 0)
			return 0;
	}
	return require_no_hook(scheduler, job, error);
}

int cgroups_of_pbs_hook(const struct scheduler *scheduler, const struct job *job, struct cgroups *ret,
			struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups tops = {0};
	int r = find_tops(&tops, error);

	return r < 0 ? r : find_hooks(scheduler, job, &tops, ret, error);
}

/* The hook removes its cgroups itself, after it has read the job's usage from them, so they get no inode here. */
static int plan_in_hooks(const struct cgroup *hooks, struct plan *plan)
{
	struct cgroup logins = *hooks;
	int r = cgroups_add(&plan->of_job.job, hooks);

	/* Our filter goes on a child. On v2, which has no other hierarchy to follow the logins in, we also end it. */
	if (r == 0 && (cgroup_is_v2(hooks) || cgroup_has(hooks, "devices"))) {
		r = child_of(hooks, "gpu-adopt", cgroup_is_v2(hooks), &logins);
		if (r == 0)
			r = cgroups_add(&plan->own, &logins);
		if (r == 0 && !cgroup_is_v2(hooks))
			r = cgroups_add(&plan->of_job.processes, &logins);
	}
	return r < 0 ? r : cgroups_add(&plan->of_job.logins, &logins);
}

static int plan_own(const struct cgroup *top, const struct job *job, struct plan *plan)
{
	char name[JOB_ID_SIZE + 32];
	struct cgroup whole;

	(void)TEXT_FORMAT(name, OWN_CGROUPS "/job-%s", job->id);
	int r = child_of(top, name, true, &whole);
	if (r == 0)
		r = cgroups_add(&plan->own, &whole);
	if (r == 0 && plan->hooks.count == 0)
		r = cgroups_add(&plan->of_job.job, &whole);

	/* Here the logins are kept apart, so that they can be found, and ended first. */
	struct cgroup logins = whole, processes = whole;
	if (r == 0 && (cgroup_is_v2(top) || cgroup_has(top, "freezer"))) {
		if (child_of(&whole, "logins", true, &logins) < 0 ||
		    child_of(&whole, "processes", true, &processes) < 0)
			return -ENAMETOOLONG;
		r = cgroups_add(&plan->own, &logins);
	}
	if (r == 0)
		r = cgroups_add(&plan->of_job.logins, &logins);
	return r < 0 ? r : cgroups_add(&plan->of_job.processes, &processes);
}

/* A job with no CPU gets no cpuset from the hook, which puts its processes in the parent of the other jobs'. */
static void share_hooks_cpuset(const struct cgroup *hooks, struct cgroup *top)
{
	struct cgroup parent;
	char path[PATH_SIZE], cpus[8];

	(void)TEXT_COPY(path, hooks->path);
	path_to_parent(path);
	if (cgroup_at(top, &parent, "%s", path) == 0 &&
	    attribute_read(parent.dir, "cpuset.cpus", cpus, sizeof(cpus)) == 0 && *cpus)
		*top = parent;
}

/* Those in which a login would otherwise stay in the user's slice, or in which we follow it. */
static bool needs_cgroup(const struct cgroup *hierarchy)
{
	static const char *const controllers[] = {"memory", "cpu", "pids", "blkio", "freezer"};

	for (size_t i = 0; i < LENGTH(controllers); i++)
		if (cgroup_has(hierarchy, controllers[i]))
			return true;
	return cgroup_bears_on_devices(hierarchy);
}

static int make_plan(const struct scheduler *scheduler, const struct job *job, struct plan *plan, struct error *error)
{
	struct cgroups *tops = &plan->of_job.keeper;
	int r = find_tops(tops, error);

	if (r == 0)
		r = find_hooks(scheduler, job, tops, &plan->hooks, error);
	if (r < 0)
		return r;
	FOR_EACH(top, tops) {
		const struct cgroup *hooks = cgroups_find(&plan->hooks, top->controllers);

		if (hooks)
			r = plan_in_hooks(hooks, plan);
		else if (needs_cgroup(top))
			r = plan_own(top, job, plan);
		else if (plan->hooks.count > 0 && cgroup_has(top, "cpuset"))
			share_hooks_cpuset(plan->hooks.items, top);
		if (r < 0)
			return error_system(error, r, "cannot list the job's cgroups");
	}
	return 0;
}

/* Whether all of them are there. Ours learn their inodes. */
static bool identify(struct cgroups *cgroups)
{
	FOR_EACH(cgroup, cgroups)
		if (cgroup->ours ? cgroup_identify(cgroup) < 0 : !file_exists(cgroup->dir))
			return false;
	return true;
}

int pbs_job_cgroups(const struct scheduler *scheduler, const struct job *job, struct job_cgroups *ret,
		    struct error *error)
{
	CLEANUP(plan_free) struct plan plan = {0};
	struct cgroup first_task;

	int r = make_plan(scheduler, job, &plan, error);
	if (r < 0)
		return r;
	*ret = plan.of_job;
	plan.of_job = (struct job_cgroups){0};
	ret->filter_may_be_lax = true;
	if (!identify(&ret->job))
		cgroups_free(&ret->job);
	if (!identify(&ret->logins))
		cgroups_free(&ret->logins);
	if (!identify(&ret->processes))
		cgroups_free(&ret->processes);

	/* On v2 PBS keeps a job's processes in numbered children, or else in its cgroup itself. */
	const struct cgroup *v2 = cgroups_find(&plan.hooks, "");
	if (v2)
		*cgroups_find(&ret->keeper, "") =
			child_of(v2, "1", false, &first_task) == 0 && file_exists(first_task.dir) ? first_task : *v2;
	return 0;
}

/* Never with its parents: a cgroup of the hook's that has just gone must stay gone. */
static int make_cgroup(const struct cgroup *cgroup, struct error *error)
{
	if (mkdir(cgroup->dir, 0755) < 0 ? errno != EEXIST : chmod(cgroup->dir, 0755) < 0)
		return error_system(error, errno, "cannot make the cgroup %s", cgroup->dir);
	return 0;
}

int cgroups_provide(const struct scheduler *scheduler, const struct job *job, struct cgroups *ret_made,
		    struct error *error)
{
	CLEANUP(plan_free) struct plan plan = {0};
	struct cgroup parent;
	struct share share;

	int r = share_of_job(scheduler, job, &share, error);
	if (r == 0)
		r = make_plan(scheduler, job, &plan, error);
	FOR_EACH(cgroup, &plan.own) {
		if (r == 0 && !cgroups_find(&plan.hooks, cgroup->controllers))
			r = cgroup_make_own(cgroup, "", &parent, error);
		if (r == 0)
			r = make_cgroup(cgroup, error);
		if (r == 0 && cgroup->ours && (cgroup_identify(cgroup) < 0 || cgroups_add(ret_made, cgroup) < 0))
			r = error_set(error, ENOENT, "cannot keep track of the cgroup %s", cgroup->dir);
	}
	if (r < 0 || plan.hooks.count > 0)
		return r;

	/* PBS names no CPUs, so the limit is a quota. A chunk with no CPU still needs time to run. */
	r = cgroups_limit_cpus(&plan.of_job.job, share.cpus ? share.cpus : 1, error);
	return r < 0 || share.memory == 0 ? r : cgroups_limit_memory(&plan.of_job.job, share.memory, error);
}

int cgroups_take_process(const struct scheduler *scheduler, const struct job *job, pid_t pid, struct error *error)
{
	CLEANUP(plan_free) struct plan plan = {0};
	int r = make_plan(scheduler, job, &plan, error);

	FOR_EACH(cgroup, &plan.of_job.processes) {
		if (r == 0)
			r = make_cgroup(cgroup, error);
		if (r == 0)
			r = cgroup_move(cgroup, pid, error);
	}
	return r < 0 ? r : cgroups_verify(&plan.of_job.processes, pid, error);
}
