/* Slurm's lists of names, such as "gpu[01-03,7],login" and "/dev/nvidia[0-3]". */
#pragma once

#include "base/list.h"

/* Both fail with -EINVAL for bad syntax and -E2BIG for a range of over 65,536, as Slurm does, or too many names. */

int hostlist_expand(const char *list, size_t max, struct strings *ret);

/* The position of a name, or -ENOENT. */
int hostlist_find(const char *list, const char *name);
