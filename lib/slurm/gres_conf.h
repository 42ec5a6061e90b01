/* What slurm.conf and gres.conf say of one node's GPUs. */
#pragma once

#include "scheduler/scheduler.h"

#define GPUS_MAX 1024

/* One part of the node's Gres=, such as gpu:a100:4. */
struct gres_count {
	char type[64];
	unsigned count;
};

struct gres_counts {
	struct gres_count *items;
	size_t count;
};

struct gres_conf {
	bool node_is_listed; /* in slurm.conf or, if it is dynamic, with a Gres= on slurmd's command line */
	struct gres_counts counts;
	char autodetect[32];
	struct gpus gpus;      /* those with files, in gres.conf's order; `index` is the place of -1 in Links, or -1 */
	struct devices others; /* the files of other resources */
};

int gres_conf_read(const struct scheduler *scheduler, struct gres_conf *ret, struct error *error);
void gres_conf_free(struct gres_conf *conf);

/* Takes the GPUs out of a value of Gres=, which is cut up. */
int gres_counts_parse(char *text, struct gres_counts *ret);
