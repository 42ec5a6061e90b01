/*
 * What stands for the kernel in the tests that take a login all the way into a job. Its state is files in the scratch
 * directory, and nothing of the real machine's cgroups, mounts or namespaces is touched.
 *
 * A file that is put under /proc there hides the real one. The login is in the cgroup whose cgroup.procs has been
 * written to. In a job's cgroup the foreign GPU is closed.
 */
#pragma once

#define CGROUPS "/sys/fs/cgroup"
#define LOGINS_BELOW_JOB "/step_extern/user"
#define FOREIGN_GPU "/dev/nvidia1"

/* If these files exist, the kernel lets the module down without a word. */
#define MOVES_ARE_LOST "/kernel/moves-are-lost"
#define FILTER_IS_OFF "/kernel/filter-is-off"

/* These are made by setns(2) and sched_setaffinity(2). */
#define NAMESPACE_JOINED "/kernel/namespace-joined"
#define AFFINITY_SET "/kernel/affinity-set"
