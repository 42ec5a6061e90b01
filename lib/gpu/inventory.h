/* The node's GPUs, and the device files that make up each. */
#pragma once

#include "base/error.h"
#include "base/file.h"

#define NVIDIA_MAJOR 195
#define NVIDIA_LAST_GPU_MINOR 247 /* above are nvidiactl and nvidia-modeset, which every job needs */
#define DRM_MAJOR 226
#define DRM_LAST_MINOR 255

enum vendor {
	VENDOR_OTHER,
	VENDOR_NVIDIA,
	VENDOR_AMD,
	VENDOR_INTEL
};

struct device {
	char path[128];
	bool block;
	unsigned major, minor; /* major is 0 if the file is missing and its name does not give the numbers */
};

struct devices {
	struct device *items;
	size_t count;
};

/* What a scheduler hands out: a whole GPU, or one MIG instance. */
struct gpu {
	struct devices files;     /* a MIG instance has its parent's file and two capability files */
	struct devices followers; /* /dev/dri nodes of the same card, and the like */
	enum vendor vendor;
	bool mig;
	char pci[16];
	char uuid[64];
	char model[96];
	char type[64]; /* the scheduler's name for the model */
	bool managed;  /* the scheduler hands it out */
	int index;     /* the scheduler's number for it, or -1 */
	bool held;     /* by the job in question */
};

struct gpus {
	struct gpu *items;
	size_t count;
};

struct inventory {
	struct gpus gpus;       /* the managed ones come first, by index */
	struct devices spared;  /* never closed by us: other resources of the scheduler, a console's display */
	struct devices unborn;  /* capability files of the MIG instances that could yet be made on a shared GPU */
	bool schedules_gpus;    /* the scheduler is set up to hand out GPUs here */
	bool has_several_types; /* among those */
	struct error doubt;     /* if not empty, why the scheduler's numbers cannot be told */
};

void inventory_free(struct inventory *inventory);
void gpu_free(struct gpu *gpu);
void gpus_free(struct gpus *gpus);
void devices_free(struct devices *devices);

int devices_add(struct devices *devices, const struct device *device);
const struct device *devices_find(const struct devices *devices, const struct device *device);
bool devices_contain(const struct devices *devices, const struct device *device);

/* Looks up the numbers of the file at root + path. */
int device_from_path(const char *root, const char *path, struct device *ret);

/* Whether the file serves all GPUs at once. Some sites list such files with each GPU. */
bool device_is_control(const struct device *device);

/* Whether all of a GPU's files are among another's. */
bool gpu_is_part_of(const struct gpu *part, const struct gpu *whole);

struct gpu *inventory_find(const struct inventory *inventory, uint64_t index);

/* Marks as held the GPUs of a list of indices such as "0,2-3". */
int inventory_hold(struct inventory *inventory, const char *indices, struct error *error);

/* The held GPUs, as a list for people: indices where they are known, else file names. */
void inventory_name_held(const struct inventory *inventory, char *buffer, size_t size);
