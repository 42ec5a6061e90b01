/* A user's slice, user-UID.slice, in which systemd keeps their sessions and their own units. */
#pragma once

#include "cgroup/cgroup.h"
#include "cgroup/rules.h"

struct budget {
	uint64_t cpus;   /* in millionths */
	uint64_t memory; /* in bytes */
};

/* Where the slice is, or would be, in each hierarchy. */
int slice_cgroups(uid_t uid, struct cgroups *ret, struct error *error);

/* The slice in the hierarchy by which systemd tracks processes. */
const struct cgroup *slice_tracker(const struct cgroups *cgroups);

/* The directories of the slices that run. */
int slices_running(struct strings *ret, struct error *error);

/*
 * Sets the budget until the next boot. On cgroup v1 systemd undoes device rules that are not its own, so there `rules`
 * is given too. It only knows lists of what is allowed: a major of which the rules close any part is closed whole.
 */
int slice_limit(uid_t uid, struct budget budget, const struct rules *rules, struct deadline deadline,
		struct error *error);

/* Undoes that. A site's own limits for the slice return when it next starts, or at a reload. */
int slice_release(uid_t uid, bool devices_too, struct deadline deadline, struct error *error);

/* Has systemd start a scope in the slice for a process and the caller. They move a moment later. */
int slice_start_scope(uid_t uid, pid_t pid, struct deadline deadline, struct error *error);

/* Whether systemd has read our drop-in, by which it runs fence-user in each slice that starts. */
bool slice_has_drop_in(void);

/* Whether the user has a graphical session. */
bool slice_has_desktop(uid_t uid);

/* The names for DeviceAllow=, such as "char-pts", from the text of /proc/devices, which is cut up. */
int slice_allowed_devices(char *devices, const struct rules *rules, struct strings *ret);
