#include "slurm/allocation.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "slurm/backend.h"
#include "slurm/hostlist.h"
#include "slurm/query.h"

/* `shares` has "USED/TOTAL" for each GPU in turn. */
static int hold_shared(char *shares, struct inventory *inventory, struct error *error)
{
	for (unsigned index = 0; shares; index++) {
		const char *share = strsep(&shares, ",");
		char number[16];
		uint64_t used;

		if (text_take_number(&share, UINT64_MAX, &used) < 0 || *share != '/')
			return error_set(error, EBADMSG, "Slurm does not say which GPUs the job has");
		(void)TEXT_FORMAT(number, "%u", index);
		int r = used ? inventory_hold(inventory, number, error) : 0;
		if (r < 0)
			return r;
	}
	return 0;
}

int allocation_from_detail(char *detail, struct inventory *inventory, struct error *error)
{
	for (char *item; (item = text_next(&detail, ")"));) {
		char *name = strsep(&item, "(");

		name += *name == ',';
		name = strsep(&name, ":");
		if (!text_equal(name, "gpu") && !text_equal(name, "shard") && !text_equal(name, "mps"))
			continue;
		if (!item)
			return error_set(error, EBADMSG, "Slurm does not say which GPUs the job has");

		const char *indices = text_after(item, "IDX:");
		int r = indices ? inventory_hold(inventory, indices, error) : hold_shared(item, inventory, error);
		if (r < 0)
			return r;
	}
	return 0;
}

int allocation_file_number(const struct gpu *gpu)
{
	const char *path = gpu->files.items[0].path, *digits = path + strlen(path);
	uint64_t number;

	while (digits > path && isdigit((unsigned char)digits[-1]))
		digits--;
	return text_to_number(digits, INT_MAX, &number) == 0 ? (int)number : -1;
}

/* Slurm 20.11 counts files, not GPUs, to find these numbers, so they are of no use once a GPU has several. */
static int hold_file_number(uint64_t number, struct inventory *inventory, struct error *error)
{
	struct gpu *match = NULL;

	FOR_EACH(gpu, &inventory->gpus) {
		if (!gpu->managed)
			continue;
		if (gpu->files.count > 1 || (match && allocation_file_number(gpu) == (int)number))
			return error_set(error, ENODATA,
					 "this release of Slurm does not tell a Prolog which GPU is meant");
		if (allocation_file_number(gpu) == (int)number)
			match = gpu;
	}
	if (!match)
		return error_set(error, ENODEV, "no GPU file of this node has the number %u", (unsigned)number);
	match->held = true;
	return 0;
}

int allocation_from_prolog(const char *job_gpus, const char *cuda_devices, struct inventory *inventory,
			   struct error *error)
{
	if (job_gpus)
		return inventory_hold(inventory, job_gpus, error);

	for (const char *p = cuda_devices; p && *p; p += *p == ',') {
		uint64_t number;

		if (text_take_number(&p, INT_MAX, &number) < 0)
			return error_set(error, EINVAL, "cannot read CUDA_VISIBLE_DEVICES=%s", cuda_devices);
		int r = hold_file_number(number, inventory, error);
		if (r < 0)
			return r;
	}
	return 0;
}

/* slurm-query prints "job UID NODELIST", then "gres DETAIL" for each node. */
static int read_answer(char *answer, const char *node, uid_t uid, struct inventory *inventory, struct error *error)
{
	int position = -1;

	for (char *line; (line = text_next(&answer, "\n"));) {
		const char *job = text_after(line, "job ");
		uint64_t owner;

		if (job && text_take_number(&job, UINT32_MAX, &owner) == 0 && owner == uid)
			position = hostlist_find(job, node);
		else if (text_after(line, "gres ") && position >= 0 && position-- == 0)
			return allocation_from_detail(line + strlen("gres "), inventory, error);
	}
	/* A job with no such resource anywhere has no details at all. */
	return position >= 0 ? 0 : error_set(error, ENOENT, "slurmctld does not show the job on %s", node);
}

int slurm_job_gpus(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		   struct inventory *inventory, struct error *error)
{
	CLEANUP(free_text) char *answer = NULL;
	int r = query_ask(scheduler, "gres", job->id, deadline, &answer, error);

	return r < 0 ? r : read_answer(answer, scheduler->node, job->uid, inventory, error);
}
