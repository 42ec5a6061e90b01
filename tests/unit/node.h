/* A node's /proc, /sys and /dev as the GPU drivers lay them out, and what the inventory makes of them. */
#pragma once

#include "gpu/inventory.h"
#include "image.h"

#define A100 "NVIDIA A100-SXM4-40GB"

/* `uuid` is NULL where the driver leaves its line out. */
void put_nvidia(unsigned bus, unsigned minor, const char *model, const char *uuid);
void put_excluded_nvidia(unsigned bus, unsigned minor);

/* A GPU instance with one compute instance. Their capability files are 3 + 135 * minor + 9 * instance and the next. */
void put_mig(unsigned minor, unsigned instance);

/* `render` is 0 for a card that only drives a screen. */
void put_drm(unsigned bus, const char *vendor, unsigned card, unsigned render);

/* Card n of a node of MI300s: eight render nodes from 128 + 8n, of which the first `partitions` compute. */
void put_mi300(unsigned n, unsigned partitions);

/* Writing this file gives the node a running slurmd. */
#define SLURMD_MAPS "/proc/77/maps"

/* Configures the node gpu01. */
void put_slurm(const char *gres, const char *gres_conf);

int inventory_read(struct inventory *ret, struct error *error);

/* The last file of each GPU in the order of Slurm's indices, or "unknown: " and why. */
const char *numbered(void);

/* What a job gets that holds the GPUs of these indices. Files are named without their directories. */
struct view {
	const char *open, *closed, *variables;
};
struct view holding(const char *indices);

/* Whether that job's filter lets a character device open, be it there yet or not. */
bool opens(const char *indices, unsigned major, unsigned minor);
