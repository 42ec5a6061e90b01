/* Slurm's lists of names, such as "gpu[01-03,7],login" and "/dev/nvidia[0-3]". */
#pragma once

#include "base/list.h"

#define HOSTLIST_RANGE_MAX 65536 /* Slurm's own */
#define HOSTLIST_NAMES_MAX (1 << 20)

/* All fail with -EINVAL for bad syntax, and -E2BIG past those limits or for a name of over 255 bytes. */

/* Fails with -E2BIG for more than `max` names, too. */
int hostlist_expand(const char *list, size_t max, struct strings *ret);

/* The position of a name, or -ENOENT. It takes no longer for a wide range than for a narrow one. */
int hostlist_find(const char *list, const char *name);

/* The name at a position, or -ENOENT. */
int hostlist_at(const char *list, size_t position, char *buffer, size_t size);
