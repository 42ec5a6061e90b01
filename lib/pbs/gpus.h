/* What PBS's cgroups hook leaves behind that names a job's GPUs. Each function cuts up its text. */
#pragma once

#include "gpu/inventory.h"

/* Holds the GPUs whose files a v1 devices.list names one by one. A wildcard names none. */
void gpus_hold_listed(char *devices_list, struct inventory *inventory);

/* Holds those of CUDA_VISIBLE_DEVICES in aux/ID.env: UUIDs, or before PBS 20 the numbers of /dev/nvidiaN. */
int gpus_hold_named(char *environment, struct inventory *inventory, struct error *error);
