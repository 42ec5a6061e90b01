/* What is in a cgroup and below it, and its limits. */
#pragma once

#include "cgroup/cgroup.h"

int cgroup_processes(const struct cgroup *cgroup, struct pids *ret);

/* Notes the cgroup's inode, so that cgroup_stands() can tell it from a successor. */
int cgroup_identify(struct cgroup *cgroup);
bool cgroup_stands(const struct cgroup *cgroup);

/* Kills every process but the caller, and removes the directories. */
int cgroup_destroy(const struct cgroup *cgroup, struct deadline deadline);

bool cgroups_frozen(const struct cgroups *cgroups);

/* Whether the limits on processes, here and above, leave room for so many more. */
bool cgroups_have_room(const struct cgroups *cgroups, unsigned processes);

/* In bytes; 0 if there is none. */
uint64_t cgroups_memory_limit(const struct cgroups *cgroups);

uint64_t cgroups_memory_use(const struct cgroups *cgroups);

/* How many processes the kernel has killed for want of memory, in the cgroup and below it. */
uint64_t cgroups_oom_kills(const struct cgroups *cgroups);

/* A list such as "0-3,8"; empty if CPUs are not limited. */
void cgroups_cpus(const struct cgroups *cgroups, char *buffer, size_t size);

/* The limit on CPU time in hundredths of a CPU; 0 if there is none. */
uint64_t cgroups_cpu_quota(const struct cgroups *cgroups);
