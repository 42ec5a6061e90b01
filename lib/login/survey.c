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
	int r = probe_cgroup(survey_probing_place(&survey->cgroups), &paths, deadline, &survey->denied, error);
	survey->probed = r == 0;
	return r;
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

	deadline = deadline_before(deadline, RESERVE_MILLISECONDS);
	int r = record->from_hook ? inventory_hold(&survey->inventory, record->hook_gpus, &cause)
				  : scheduler_job_gpus(scheduler, job, deadline, &survey->inventory, &cause);
	if (r == 0)
		return;
	survey->unknown = cause;
	survey->stays_unknown = r == -ENOMSG;
	FOR_EACH(gpu, &survey->inventory.gpus)
		gpu->held = false;
}

/* `ret` has the job's cgroups and the node's GPUs. */
static int find_held(const struct scheduler *scheduler, const struct job *job, const struct record *record,
		     struct deadline deadline, struct survey *ret, struct error *error)
{
	if (!ret->inventory.schedules_gpus)
		return 0;

	int r = has_scheduler_filter(&ret->cgroups, error);
	ret->filtered = r > 0;
	if (ret->filtered && !ret->probed)
		r = probe_filter(ret, deadline, error);
	if (r < 0)
		return r;
	if (ret->filtered && !ret->cgroups.filter_may_be_lax) {
		hold_by_filter(ret);
		return 0;
	}
	ret->filtered &= ret->denied.count > 0;
	hold_by_word(scheduler, job, record, deadline, ret);
	return 0;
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
	return find_held(scheduler, job, record, deadline, ret, error);
}

static int copy_devices(const struct devices *devices, struct devices *ret)
{
	FOR_EACH(device, devices)
		if (devices_add(ret, device) < 0)
			return -ENOMEM;
	return 0;
}

static int copy_inventory(const struct inventory *inventory, struct inventory *ret)
{
	*ret = *inventory;
	ret->gpus = (struct gpus){0};
	ret->spared = ret->unborn = (struct devices){0};
	FOR_EACH(gpu, &inventory->gpus) {
		struct gpu *copy = LIST_ADD(&ret->gpus);

		if (!copy)
			return -ENOMEM;
		*copy = *gpu;
		copy->files = copy->followers = (struct devices){0};
		if (copy_devices(&gpu->files, &copy->files) < 0 || copy_devices(&gpu->followers, &copy->followers) < 0)
			return -ENOMEM;
	}
	return copy_devices(&inventory->spared, &ret->spared) < 0 ? -ENOMEM
								  : copy_devices(&inventory->unborn, &ret->unborn);
}

int survey_complete(const struct scheduler *scheduler, const struct inventory *inventory, const struct job *job,
		    const struct record *record, struct deadline deadline, struct survey *ret, struct error *error)
{
	if (copy_inventory(inventory, &ret->inventory) < 0)
		return error_system(error, ENOMEM, "cannot list the GPUs");
	return find_held(scheduler, job, record, deadline, ret, error);
}

bool survey_contains(const struct job_cgroups *cgroups, const struct cgroups *of_process)
{
	const struct cgroup *job = cgroups_for_tracking(&cgroups->job);
	const struct cgroup *actual = job ? cgroups_find(of_process, job->controllers) : NULL;

	return actual && path_is_within(actual->path, job->path);
}

const struct job *survey_job_of(const struct scheduler *scheduler, const struct jobs *jobs, pid_t pid)
{
	CLEANUP(cgroups_free) struct cgroups of_process = {0};
	struct error unused;

	if (cgroups_of_process(pid, &of_process, &unused) < 0)
		return NULL;
	FOR_EACH(job, jobs) {
		CLEANUP(job_cgroups_free) struct job_cgroups cgroups = {0};

		if (scheduler_job_cgroups(scheduler, job, &cgroups, &unused) == 0 &&
		    survey_contains(&cgroups, &of_process))
			return job;
	}
	return NULL;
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
