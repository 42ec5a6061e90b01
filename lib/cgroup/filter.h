/* Putting a device filter on a cgroup: an eBPF program on v2, the devices controller on v1. Needs libbpf. */
#pragma once

#include "cgroup/cgroup.h"
#include "cgroup/rules.h"

/* Closes what the rules close, on top of whatever the cgroup's ancestors deny. Replaces an earlier filter of ours. */
int filter_apply(const struct cgroup *cgroup, const struct rules *rules, struct error *error);

/* v2: the same for a job's own cgroup, in such a way that the scheduler's program replaces ours if it loads. */
int filter_apply_as_fallback(const struct cgroup *cgroup, const struct rules *rules, struct error *error);

/* v2: whether the kernel takes a device program. Nothing is attached. */
int filter_try_load(void);

/* v2: takes our program off the cgroup, if it has one. */
int filter_remove(const struct cgroup *cgroup, struct error *error);

/* v2: whether the cgroup itself has our program. */
bool filter_is_on(const struct cgroup *cgroup);

/* v2: 1 if the cgroup itself has a device program that is not ours, 0 if not. */
int filter_is_foreign(const struct cgroup *cgroup, struct error *error);

/* v1: calls back with each line to write, and the file to write it to. Stops at the first failure. */
typedef int filter_writer(const char *file, const char *line, const void *context);
int filter_v1_lines(const struct rules *rules, filter_writer *writer, const void *context);

/* v1: the same for the lines that break up each wildcard of a devices.list, which is cut up, around what must close. */
int filter_v1_narrowing(char *devices_list, const struct rules *rules, filter_writer *writer, const void *context);
