/*
 * A job's XDG_RUNTIME_DIR. It is a tmpfs of its own, so root removes it without ever walking what the user put there.
 * Its parent is the user's too: podman keeps for good the path that it first saw, and fails if it cannot make it again.
 */
#pragma once

#include "scheduler/scheduler.h"

/* Mounts it in the caller's mount namespace, unless it is already there, and returns its path. */
int runtime_dir_provide(const struct job *job, gid_t gid, struct deadline deadline, char ret[PATH_SIZE],
			struct error *error);

void runtime_dir_remove(const char *job_id);

/* For a machine that adopts nobody, such as a login node: lets those paths lead into logind's directory. */
int runtime_dir_redirect(uid_t uid);
