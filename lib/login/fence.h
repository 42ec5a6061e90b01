/*
 * The fence: what an ordinary user runs outside their jobs is in their systemd slice, where no GPU opens and CPU and
 * memory are scarce. It needs libsystemd and libbpf, so it runs in helpers and the command, never in sshd.
 */
#pragma once

#include "login/settings.h"

#define FENCE_MILLISECONDS 4500
#define FENCE_STANDS "fenced" /* what fence-user prints for a process that it has taken in */

struct uids {
	uid_t *items;
	size_t count;
};

/* Fences each user's slice, or lifts the fence, as the settings say. It kills nothing. */
int fence_update_all(const struct settings *settings, struct error *error);

/* For a caller in the user's slice: does that for one user, and has the kernel confirm that no GPU opens if none
 * should. */
int fence_from_within(uid_t uid, const struct settings *settings, struct deadline deadline, struct error *error);

/* Moves a process and the caller into the user's slice, unless they are there. */
int fence_enter(uid_t uid, pid_t pid, struct deadline deadline, struct error *error);

/* The users whose slices run or have been fenced. None where there is no systemd. */
int fence_users(struct uids *ret, struct error *error);
void uids_free(struct uids *uids);

/* Whether the user's slice runs with its GPUs open, though the settings would close them. */
bool fence_is_missing(uid_t uid, const struct settings *settings);
