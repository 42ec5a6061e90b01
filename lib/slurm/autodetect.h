/* What slurmd makes of AutoDetect, worked out from what the drivers show, without their libraries. */
#pragma once

#include "slurm/gres_conf.h"

/* How many GPUs slurmd finds by that method. */
unsigned autodetect_count(const char *method, const struct gpus *detected);

/* Gives files to the inventory's GPUs that lack them, and sorts all as slurmd does; or else sets inventory->doubt. */
int autodetect_apply(const struct scheduler *scheduler, const char *method, const struct gpus *detected,
		     struct inventory *inventory);
