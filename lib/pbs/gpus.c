/* Which GPUs a job has. PBS itself only counts them, so the answer comes from a hook, or else is all or nothing. */
#include "pbs/gpus.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "cgroup/rules.h"
#include "gpu/detect.h"
#include "pbs/cgroups.h"
#include "pbs/grant.h"
#include "pbs/pbs.h"

#define LIST_MAX (1 << 20)

/* For so long after a job's start, a site's hook may yet name its GPUs. */
#define HOOKS_SECONDS 60

static bool holds_any(const struct inventory *inventory)
{
	FOR_EACH(gpu, &inventory->gpus)
		if (gpu->held)
			return true;
	return false;
}

void gpus_hold_listed(char *devices_list, struct inventory *inventory)
{
	CLEANUP(devices_free) struct devices listed = {0};
	struct v1_entry entry;

	for (char *line; (line = text_next(&devices_list, "\n"));)
		if (v1_entry_parse(line, &entry) == 0 && entry.major != V1_ANY && entry.minor != V1_ANY)
			(void)devices_add(&listed, &(struct device){"", entry.block, entry.major, entry.minor});
	FOR_EACH(gpu, &inventory->gpus)
		gpu->held = gpu->managed && gpu_is_part_of(gpu, &(struct gpu){.files = listed});
}

static bool is_named(const struct gpu *gpu, const char *name)
{
	const char *number = text_after(gpu->files.items[0].path, "/dev/nvidia");

	return gpu->managed && !gpu->mig &&
	       (text_equal_nocase(gpu->uuid, name) || (number && text_equal(number, name)));
}

int gpus_hold_named(char *environment, struct inventory *inventory, struct error *error)
{
	static const char key[] = "CUDA_VISIBLE_DEVICES=";
	char escaped[128];

	for (char *line; (line = text_next(&environment, "\r\n"));) {
		if (!text_after(line, key))
			continue;
		for (char *rest = line + strlen(key), *name; (name = text_next(&rest, ",\\\"' "));) {
			bool found = false;

			FOR_EACH(gpu, &inventory->gpus)
				if (is_named(gpu, name))
					gpu->held = found = true;
			if (!found)
				return error_set(error, ENODEV,
						 "PBS gave it the GPU %s, which the driver does not list",
						 TEXT_ESCAPE(escaped, name));
		}
	}
	return 0;
}

/* 1 if PBS's cgroups hook has settled the job's GPUs, which are then held. A site's hook may write aux/ID.env too. */
static int hold_assigned(const struct scheduler *scheduler, const struct job *job, const struct share *share,
			 struct inventory *inventory, struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups hooks = {0};
	CLEANUP(free_text) char *list = NULL, *environment = NULL;
	char path[PATH_SIZE];

	int r = cgroups_of_pbs_hook(scheduler, job, &hooks, error);
	if (r < 0)
		return r;
	const struct cgroup *devices = cgroups_find(&hooks, "devices");
	if (devices && TEXT_FORMAT(path, "%s/devices.list", devices->dir) == 0 && file_read(path, LIST_MAX, &list) >= 0)
		gpus_hold_listed(list, inventory);
	if (devices && (holds_any(inventory) || share->gpus == 0))
		return 1;
	if (TEXT_FORMAT(path, "%s/aux/%s.env", scheduler->spool, job->id) == 0 &&
	    file_read(path, LIST_MAX, &environment) >= 0)
		r = gpus_hold_named(environment, inventory, error);
	return r < 0 ? r : holds_any(inventory);
}

/* Whether a job other than `but` is on the node: any, or one that has GPUs here. In doubt, there is. */
static bool has_other_job(const struct scheduler *scheduler, const char *but, bool with_gpus)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};
	struct error unused;
	struct share share;

	if (pbs_all_jobs(scheduler, &jobs, &unused) < 0)
		return !with_gpus;
	FOR_EACH(job, &jobs)
		if (job->state == JOB_RUNNING && !text_equal(job->id, but) &&
		    (!with_gpus || (share_of_job(scheduler, job, &share, &unused) == 0 && share.gpus > 0)))
			return true;
	return false;
}

/* A vnode can be set to ignore a job's wish to have it alone. */
static bool has_node_alone(const struct scheduler *scheduler, const struct job *job, const struct share *share)
{
	return share->exclusive && !has_other_job(scheduler, job->id, false);
}

/* Beside NVIDIA's GPUs, another maker's is built into the CPU or drives a console, and ngpus does not count it. */
static void manage_only_nvidias(struct gpus *gpus)
{
	size_t count = 0;

	FOR_EACH(gpu, gpus) {
		if (gpu->vendor != VENDOR_NVIDIA)
			continue;
		const struct gpu nvidias = *gpu;
		*gpu = gpus->items[count];
		gpus->items[count++] = nvidias;
	}
	for (size_t i = 0; count > 0 && i < gpus->count; i++) {
		gpus->items[i].managed = i < count;
		gpus->items[i].index = i < count ? (int)i : -1;
	}
}

int pbs_inventory(const struct scheduler *scheduler, struct inventory *ret, struct error *error)
{
	int r = inventory_without_scheduler(scheduler->options.root, ret, error);

	manage_only_nvidias(&ret->gpus);
	/* The mom is not told how many GPUs the node offers. If a job has one and we see none, that is a failure. */
	ret->schedules_gpus = ret->gpus.count > 0 || has_other_job(scheduler, "", true);
	return r;
}

int pbs_job_gpus(const struct scheduler *scheduler, const struct job *job, struct inventory *inventory,
		 struct error *error)
{
	struct share share;
	size_t total = 0;

	int r = share_of_job(scheduler, job, &share, error);
	if (r == 0)
		r = hold_assigned(scheduler, job, &share, inventory, error);
	if (r != 0)
		return r < 0 ? r : 0;
	r = grant_hold(job, inventory);
	if (r == -EAGAIN && (share.gpus > 0 || share.exclusive))
		return error_set(error, EAGAIN, "they are picked when its first process or login comes");
	if (r == 0 || r == -EAGAIN)
		return 0;

	FOR_EACH(gpu, &inventory->gpus)
		total += gpu->managed;
	if (share.gpus >= total || has_node_alone(scheduler, job, &share)) {
		FOR_EACH(gpu, &inventory->gpus)
			gpu->held = gpu->managed;
	} else {
		return error_set(error, (uint64_t)time(NULL) > job->started + HOOKS_SECONDS ? ENOMSG : ENODATA,
				 "PBS gave it %" PRIu64 " of the %zu here, and no hook says which. "
				 "Ask for all of them with ngpus, or ask an admin for gpu-adopt's PBS hook.",
				 share.gpus, total);
	}
	return 0;
}

int pbs_provide(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		struct cgroups *ret_made, struct error *error)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	struct share share;

	int r = cgroups_provide(scheduler, job, ret_made, error);
	if (r < 0 || grant_hold(job, &inventory) != -EAGAIN)
		return r;

	/* What another hook has assigned stands, even if it cannot be made out. */
	r = share_of_job(scheduler, job, &share, error);
	if (r == 0)
		r = pbs_inventory(scheduler, &inventory, error);
	if (r < 0 || hold_assigned(scheduler, job, &share, &inventory, error) != 0)
		return r;
	uint64_t count = has_node_alone(scheduler, job, &share) ? GRANT_ALL : share.gpus;
	return grant_make(scheduler, job, count, deadline, error);
}
