/* Finding GPUs in /proc, /sys and /dev below a root ("" on a live system). No GPU is opened. */
#pragma once

#include "gpu/inventory.h"

/* Whole GPUs in PCI order, each NVIDIA one followed by its MIG instances. None is managed. */
int gpus_detect(const char *root, struct inventory *ret);

/*
 * Completes an inventory that holds the scheduler's GPUs with what was detected: their vendors, UUIDs and followers,
 * and after them the GPUs that the scheduler leaves out. Empties *detected.
 */
int inventory_complete(struct inventory *inventory, struct inventory *detected);

/* The inventory of a node with no scheduler: every detected GPU, numbered as found. */
int inventory_without_scheduler(const char *root, struct inventory *ret, struct error *error);

/* Whether a detected GPU is divided into MIG instances. */
bool gpu_is_divided(const struct gpu *gpu, const struct gpus *detected);
