/* Numbering the GPUs as slurmd does. Where that cannot be known for sure, the inventory says why and has no numbers. */
#include <errno.h>

#include "base/cleanup.h"
#include "gpu/detect.h"
#include "slurm/autodetect.h"
#include "slurm/backend.h"

/* Moves a GPU to the end of the inventory, leaving it with no files. */
static struct gpu *take(struct gpu *from, struct gpus *to)
{
	struct gpu *gpu = LIST_ADD(to);

	if (gpu) {
		*gpu = *from;
		from->files = (struct devices){0};
	}
	return gpu;
}

/* slurm.conf rules: its types in its order, each filled from gres.conf's lines in theirs. What lacks has no files. */
static int merge(struct gres_conf *conf, struct gpus *gpus)
{
	FOR_EACH(wanted, &conf->counts) {
		size_t next = 0;

		for (unsigned i = 0; i < wanted->count; i++) {
			struct gpu lacking = {.index = -1}, *listed = &lacking;

			for (; listed == &lacking && next < conf->gpus.count; next++) {
				struct gpu *candidate = &conf->gpus.items[next];

				if (candidate->files.count &&
				    (!*wanted->type || text_equal_nocase(candidate->type, wanted->type)))
					listed = candidate;
			}
			struct gpu *gpu = take(listed, gpus);
			if (!gpu)
				return -ENOMEM;
			gpu->managed = true;
			(void)TEXT_COPY(gpu->type, wanted->type);
		}
	}
	return 0;
}

/* A dynamic node that is given no Gres= is taken to offer all that gres.conf lists or slurmd detects. */
static int count_for_dynamic_node(struct gres_conf *conf, const struct gpus *detected, struct inventory *inventory)
{
	struct gres_count *all = LIST_ADD(&conf->counts);

	if (!all)
		return -ENOMEM;
	all->count = (unsigned)conf->gpus.count;
	FOR_EACH(gpu, &conf->gpus)
		if (!text_equal_nocase(gpu->type, conf->gpus.items[0].type))
			error_set(&inventory->doubt, 0,
				  "the node is not in slurm.conf, so the order of its types is unknown");
	if (all->count > 0)
		return 0;
	if (!*conf->autodetect)
		(void)TEXT_COPY(conf->autodetect, "full");
	all->count = autodetect_count(conf->autodetect, detected);
	return 0;
}

/* Drops the GPUs that have no files, and numbers the rest if that is safe. */
static void number(const struct scheduler *scheduler, struct inventory *inventory)
{
	struct gpus *gpus = &inventory->gpus;
	size_t kept = 0;

	FOR_EACH(gpu, gpus)
		if (gpu->files.count > 0)
			gpus->items[kept++] = *gpu;
	if (kept < gpus->count && !*inventory->doubt.text)
		error_set(&inventory->doubt, 0, "slurm.conf gives %s %zu GPUs, but gres.conf has files for %zu",
			  scheduler->node, gpus->count, kept);
	gpus->count = kept;
	FOR_EACH(gpu, gpus)
		gpu->index = *inventory->doubt.text ? -1 : (int)(gpu - gpus->items);
}

static int build(const struct scheduler *scheduler, struct gres_conf *conf, struct inventory *inventory)
{
	CLEANUP(inventory_free) struct inventory detected = {0};
	int r = gpus_detect(scheduler->options.root, &detected);

	if (r == 0 && !conf->node_is_listed)
		r = count_for_dynamic_node(conf, &detected.gpus, inventory);
	if (r == 0)
		r = merge(conf, &inventory->gpus);
	inventory->schedules_gpus = inventory->gpus.count > 0;
	inventory->has_several_types = conf->counts.count > 1;
	FOR_EACH(wanted, &conf->counts)
		if (!*wanted->type && conf->counts.count > 1)
			error_set(&inventory->doubt, 0,
				  "the node's Gres= in slurm.conf mixes GPUs with and without a type");
	if (r == 0 && *conf->autodetect && inventory->schedules_gpus)
		r = autodetect_apply(scheduler, conf->autodetect, &detected.gpus, inventory);
	if (r < 0)
		return r;
	number(scheduler, inventory);

	/* Slurm drops the lines beyond slurm.conf's count, and then leaves their files open to every job. */
	FOR_EACH(surplus, &conf->gpus) {
		surplus->index = -1;
		if (surplus->files.count > 0 && !take(surplus, &inventory->gpus))
			return -ENOMEM;
	}
	inventory->spared = conf->others;
	conf->others = (struct devices){0};
	return inventory_complete(inventory, &detected);
}

int slurm_inventory(const struct scheduler *scheduler, struct inventory *ret, struct error *error)
{
	CLEANUP(gres_conf_free) struct gres_conf conf = {0};
	int r = gres_conf_read(scheduler, &conf, error);

	if (r < 0)
		return r;
	r = build(scheduler, &conf, ret);
	return r < 0 ? error_system(error, r, "cannot list the GPUs") : 0;
}
