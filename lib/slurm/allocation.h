/* Which GPUs a job holds on this node, in the forms that Slurm tells it. */
#pragma once

#include "scheduler/scheduler.h"

/* From one node's entry of gres_detail_str, such as "gpu:a100:2(IDX:0,3)" or "shard:1(0/4,1/4)". It is cut up. */
int allocation_from_detail(char *detail, struct inventory *inventory, struct error *error);

/* From the environment of a Prolog. */
int allocation_from_prolog(const char *job_gpus, const char *cuda_devices, struct inventory *inventory,
			   struct error *error);

/* The number at the end of a GPU's file name, by which Slurm 20.11 calls it in the environment; or -1. */
int allocation_file_number(const struct gpu *gpu);
