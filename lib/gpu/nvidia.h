/* What NVIDIA's driver says in /proc/driver. */
#pragma once

#include "gpu/inventory.h"

int nvidia_detect(const char *root, struct inventory *inventory);
