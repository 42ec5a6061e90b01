/* A record's beginning and end. A job's end kills sshd before it can close the session, so a watcher cleans up. */
#pragma once

#include "login/record.h"

/* With the job's id after it, the name of a cgroup of ours for its logins. */
#define LOGINS_CGROUP "logins-"

/*
 * Starts a watcher and returns 1, unless the record has one. The caller holds the job's lock. A watcher that then finds
 * itself in no record ends.
 */
int lifetime_watch(struct record *record, const struct scheduler *scheduler, struct error *error);

/* The same, and writes the record. */
int lifetime_save(struct record *record, const struct scheduler *scheduler, struct error *error);

/* Cleans up after an earlier run of a job whose next run is here, and empties the record. The caller holds the lock. */
void lifetime_supersede(struct record *record);

/* Kills the logins of a job that has been told to end, and leaves its own processes their time. */
void lifetime_end_logins(const char *job_id, pid_t watcher);

/*
 * Kills what is left of the job's logins and removes all that we made, unless it runs or has another watcher now.
 * `known` is its record as read earlier, and serves if the file is damaged. False: try again later.
 */
bool lifetime_end(const struct record *known);

/* Does that for every job that is over, whether its watcher has died, hangs, or has yet to notice. */
void lifetime_sweep(void);

/* Removes what a helper had made when it was killed, and no record names. */
void lifetime_sweep_unrecorded(void);
