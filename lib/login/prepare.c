#include "login/prepare.h"

#include <errno.h>

#include "base/cleanup.h"
#include "cgroup/filter.h"
#include "cgroup/tree.h"
#include "gpu/access.h"
#include "login/lifetime.h"
#include "login/survey.h"

/* In each hierarchy: the scheduler's cgroup for logins, else one of ours, else where the job's processes are. */
static int choose_cgroups(const struct job *job, const struct job_cgroups *cgroups, struct cgroups *ret,
			  struct error *error)
{
	char name[JOB_ID_SIZE + 16];

	(void)TEXT_FORMAT(name, LOGINS_CGROUP "%s", job->id);
	FOR_EACH(keeper, &cgroups->keeper) {
		const struct cgroup *schedulers = cgroups_find(&cgroups->logins, keeper->controllers);
		struct cgroup chosen = schedulers ? *schedulers : *keeper;

		if (!schedulers && cgroup_bears_on_devices(keeper)) {
			int r = cgroup_make_own(keeper, name, &chosen, error);

			if (r < 0)
				return r;
			(void)cgroup_identify(&chosen);
		}
		if (cgroups_add(ret, &chosen) < 0)
			return error_system(error, ENOMEM, "cannot list the job's cgroups");
	}
	return 0;
}

static bool contains_all(const struct strings *strings, const struct strings *others)
{
	FOR_EACH(other, others)
		if (!strings_contain(strings, *other))
			return false;
	return true;
}

static int close_foreign_gpus(const struct scheduler *scheduler, const struct survey *survey, struct record *record,
			      struct error *error)
{
	/* On a job's cgroup that we provide, the filter also covers the processes that our hook puts there. */
	const struct cgroup *whole = cgroups_for(&survey->cgroups.job, "devices");
	const struct cgroup *cgroup = whole && whole->ours ? whole : cgroups_for(&record->logins, "devices");
	CLEANUP(rules_free) struct rules rules = {0};

	int r = gpus_rules(&survey->inventory, &rules, error);
	if (r < 0)
		return r;
	if (gpus_paths(&survey->inventory, &rules, false, &record->closed) < 0 ||
	    gpus_variables(&survey->inventory, &record->variables) < 0)
		return error_system(error, ENOMEM, "cannot list the GPUs");
	inventory_name_held(&survey->inventory, record->gpus, sizeof(record->gpus));

	/* Even a filter that closes every GPU known today leaves open what it does not list, so ours goes on top. */
	bool schedulers_suffices = survey->filtered && contains_all(&survey->denied, &record->closed);
	(void)TEXT_COPY(record->enforcer, schedulers_suffices ? scheduler->name : "gpu-adopt");
	r = cgroup ? filter_apply(cgroup, &rules, error) : error_set(error, ENOTSUP, "no devices cgroup is mounted");
	return schedulers_suffices ? 0 : r;
}

static int confine(const struct scheduler *scheduler, const struct survey *survey, struct record *record,
		   struct error *error)
{
	strings_free(&record->closed);
	strings_free(&record->variables);
	record->notice[0] = record->gpus[0] = '\0';
	survey_limits(&survey->cgroups, record->limits, sizeof(record->limits));
	record->stage = *survey->unknown.text && !survey->stays_unknown ? STAGE_PROVISIONAL : STAGE_READY;
	if (*survey->unknown.text)
		(void)TEXT_FORMAT(record->notice, "No GPU opens, since the job's GPUs are unknown: %s",
				  survey->unknown.text);

	if (survey->inventory.schedules_gpus)
		return close_foreign_gpus(scheduler, survey, record, error);

	(void)TEXT_COPY(record->enforcer, "none");
	if (survey->inventory.gpus.count > 0) {
		(void)TEXT_COPY(record->gpus, "unmanaged");
		(void)TEXT_COPY(record->notice,
				"The scheduler manages no GPU on this node, so you get the same as the job.");
	}
	return 0;
}

/* This fails, as it should, for those that earlier logins are in. */
static void remove_ours(const struct cgroups *cgroups)
{
	for (size_t i = cgroups->count; i-- > 0;)
		if (cgroups->items[i].ours)
			rmdir(cgroups->items[i].dir);
}

int prepare_job(const struct scheduler *scheduler, const struct job *job, struct deadline deadline, struct error *error)
{
	CLEANUP(record_free) struct record record = {0};
	CLEANUP(survey_free) struct survey survey = {0};

	CLEANUP(close_fd) int lock = record_lock(job->id, deadline, error);
	if (lock < 0)
		return lock;
	(void)record_read(job->id, &record);
	if (record_is_ready(&record, job))
		return 0;
	if (!record_is_for(&record, job))
		lifetime_supersede(&record);

	/* The watcher starts early, so that its move and the survey's share one wait for the kernel. */
	record.job = *job;
	int r = lifetime_watch(&record, scheduler, error);
	if (r < 0)
		return r;
	if (r > 0)
		record.stage = STAGE_BEGUN;

	cgroups_free(&record.provided);
	cgroups_free(&record.logins);
	r = scheduler_provide(scheduler, job, deadline, &record.provided, error);
	if (r == 0)
		r = survey_job(scheduler, job, &record, deadline, &survey, error);
	if (r == 0)
		r = choose_cgroups(job, &survey.cgroups, &record.logins, error);

	/* The record comes before the filter, so that whatever happens next is cleaned up. */
	if (r == 0 && record.stage == STAGE_BEGUN)
		r = record_write(&record, error);
	if (r < 0) {
		remove_ours(&record.logins);
		remove_ours(&record.provided);
		return r;
	}

	r = confine(scheduler, &survey, &record, error);
	return r < 0 ? r : record_write(&record, error);
}
