#include "login/survey.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/range.h"
#include "cgroup/filter.h"
#include "cgroup/probe.h"
#include "cgroup/tree.h"
#include "gpu/access.h"
#include "gpu/detect.h"

/* Kept back from the controller, so that the login can still go on without its answer. */
#define RESERVE_MILLISECONDS 1000

void survey_free(struct survey *survey)
{
	job_cgroups_free(&survey->cgroups);
	inventory_free(&survey->inventory);
	strings_free(&survey->denied);
}

const struct cgroup *survey_probing_place(const struct job_cgroups *cgroups)
{
	const struct cgroup *v1 = cgroups_find(&cgroups->job, "devices");

	/* On v2 only a leaf takes processes. The keeper's has no filter but the job's. */
	return v1 && !v1->ours ? v1 : cgroups_for(&cgroups->keeper, "devices");
}

static int has_scheduler_filter(const struct job_cgroups *cgroups, struct error *error)
{
	const struct cgroup *cgroup = cgroups_for(&cgroups->job, "devices");

	if (!cgroup || cgroup->ours)
		return 0;
	return cgroup_is_v2(cgroup) ? filter_is_foreign(cgroup, error) : 1;
}

static int probe_filter(struct survey *survey, struct deadline deadline, struct error *error)
{
	CLEANUP(strings_free) struct strings paths = {0};

	if (gpus_all_paths(&survey->inventory, &paths) < 0)
		return error_system(error, ENOMEM, "cannot list the GPUs");
	return probe_cgroup(survey_probing_place(&survey->cgroups), &paths, deadline, &survey->denied, error);
}

static void hold_by_filter(struct survey *survey)
{
	gpus_hold_undenied(&survey->inventory, &survey->denied);

	/* The filter tells held from foreign, but not from a GPU that the scheduler has never heard of. */
	if (survey->inventory.gpus.count > 0 && !survey->inventory.gpus.items[0].managed)
		survey->unknown = survey->inventory.doubt;
}

static void hold_by_word(const struct scheduler *scheduler, const struct job *job, const struct record *record,
			 struct deadline deadline, struct survey *survey)
{
	struct error cause;

	deadline.microseconds -= (int64_t)RESERVE_MILLISECONDS * 1000;
	int r = record->from_hook ? inventory_hold(&survey->inventory, record->hook_gpus, &cause)
				  : scheduler_job_gpus(scheduler, job, deadline, &survey->inventory, &cause);
	if (r == 0)
		return;
	survey->unknown = cause;
	FOR_EACH(gpu, &survey->inventory.gpus)
		gpu->held = false;
}

int survey_job(const struct scheduler *scheduler, const struct job *job, const struct record *record,
	       struct deadline deadline, struct survey *ret, struct error *error)
{
	int r = scheduler_job_cgroups(scheduler, job, &ret->cgroups, error);

	if (r < 0)
		return r;
	if (scheduler_inventory(scheduler, &ret->inventory, error) < 0) {
		ret->unknown = *error;
		inventory_free(&ret->inventory);
		ret->inventory.doubt = *error;
		return inventory_without_scheduler(scheduler->options.root, &ret->inventory, error);
	}
	if (!ret->inventory.schedules_gpus)
		return 0;

	r = has_scheduler_filter(&ret->cgroups, error);
	ret->filtered = r > 0;
	if (ret->filtered)
		r = probe_filter(ret, deadline, error);
	if (r < 0)
		return r;
	if (ret->filtered && !ret->cgroups.filter_may_be_lax) {
		hold_by_filter(ret);
		return 0;
	}
	ret->filtered = ret->denied.count > 0;
	hold_by_word(scheduler, job, record, deadline, ret);
	return 0;
}

static unsigned count_cpus(const char *list)
{
	unsigned count = 0;

	for (struct range range; range_take(&list, &range) == 0;)
		count += (unsigned)range_size(&range);
	return count;
}

void survey_limits(const struct job_cgroups *cgroups, char *buffer, size_t size)
{
	uint64_t mebibytes = cgroups_memory_limit(&cgroups->job) >> 20;
	char list[4096];

	cgroups_cpus(&cgroups->job, list, sizeof(list));
	unsigned cpus = *list ? count_cpus(list) : (unsigned)((cgroups_cpu_quota(&cgroups->job) + 99) / 100);
	if (cpus == 0)
		(void)text_format(buffer, size, "no CPU limit, ");
	else
		(void)text_format(buffer, size, "%u CPU%s, ", cpus, cpus == 1 ? "" : "s");

	if (mebibytes == 0)
		(void)text_append(buffer, size, "no memory limit");
	else if (mebibytes % 1024 == 0)
		(void)text_append(buffer, size, "%" PRIu64 " GiB of memory", mebibytes / 1024);
	else
		(void)text_append(buffer, size, "%" PRIu64 " MiB of memory", mebibytes);
}
