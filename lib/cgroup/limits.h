/* Setting a job's limits, where the scheduler leaves that to us. */
#pragma once

#include "cgroup/cgroup.h"

/* So many CPUs' worth of time, on any CPU. */
int cgroups_limit_cpus(const struct cgroups *cgroups, uint64_t cpus, struct error *error);

/* Swap is no way around it. */
int cgroups_limit_memory(const struct cgroups *cgroups, uint64_t bytes, struct error *error);
