/* Control groups. A process is in one cgroup of each hierarchy: one in all on v2, about a dozen on v1. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"

#define OWN_CGROUPS "gpu-adopt"

struct cgroup {
	char controllers[64]; /* as in /proc/PID/cgroup; empty for the v2 hierarchy */
	char path[PATH_SIZE]; /* as in /proc/PID/cgroup */
	char dir[PATH_SIZE];  /* where that is mounted */
	uint64_t inode;       /* if not 0, tells this cgroup from a later one of the same name */
	bool ours;            /* made by us, not by the scheduler */
};

struct cgroups {
	struct cgroup *items;
	size_t count;
};

int cgroups_add(struct cgroups *cgroups, const struct cgroup *cgroup);
void cgroups_free(struct cgroups *cgroups);

/* The cgroups of a process, in the hierarchies that are mounted here. A pid of 0 is the caller. */
int cgroups_of_process(pid_t pid, struct cgroups *ret, struct error *error);

/* The same from the text of /proc/PID/cgroup, which is cut up. `dir` stays empty. */
int cgroups_parse(char *text, struct cgroups *ret);

/* Fills in `dir` from a mountinfo file, and drops what is not mounted. */
int cgroups_resolve(struct cgroups *cgroups, FILE *mountinfo);

/* The entry in the v1 hierarchy that has this controller, or for "" in the v2 hierarchy. */
struct cgroup *cgroups_find(const struct cgroups *cgroups, const char *controller);

/* The entry that a controller works in: its v1 hierarchy if it has one, else v2. */
struct cgroup *cgroups_for(const struct cgroups *cgroups, const char *controller);

/* The entry in which the processes of a job are best counted. NULL if there is none at all. */
struct cgroup *cgroups_for_tracking(const struct cgroups *cgroups);

/* Moves the caller into each of the cgroups that it is not already in or below. */
int cgroups_enter(const struct cgroups *cgroups, struct error *error);

/* Asks the kernel whether a process is in or below every one of the cgroups. */
int cgroups_verify(const struct cgroups *cgroups, pid_t pid, struct error *error);

bool cgroup_is_v2(const struct cgroup *cgroup);

/* Whether it is in the v1 hierarchy of that controller. */
bool cgroup_has(const struct cgroup *cgroup, const char *controller);

/*
 * Whether a process must move in this hierarchy for a device filter to hold. On v1 that includes those by which
 * systemd tracks processes: at each reload it moves the ones that it counts as its own back in the others.
 */
bool cgroup_bears_on_devices(const struct cgroup *cgroup);

/* Another cgroup of the same hierarchy, by its path there. *ret may be *from. */
int cgroup_at(const struct cgroup *from, struct cgroup *ret, const char *format, ...) PRINTF(3, 4);

/* The top of what is mounted of its hierarchy, which in a container need not be the root. *ret may be *from. */
void cgroup_top(const struct cgroup *from, struct cgroup *ret);

/* Makes the cgroup `gpu-adopt/NAME` in the hierarchy of *from. It belongs to no systemd unit. */
int cgroup_make_own(const struct cgroup *from, const char *name, struct cgroup *ret, struct error *error);

int cgroup_move(const struct cgroup *cgroup, pid_t pid, struct error *error);
