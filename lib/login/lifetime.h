/* A record's beginning and end. A job's end kills sshd before it can close the session, so a watcher cleans up. */
#pragma once

#include "login/record.h"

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

/* Kills what is left of the job's logins and removes all that we made, unless it runs or has another watcher now. */
void lifetime_end(const char *job_id, pid_t watcher);

/* Does that for every job whose watcher has died, or polls and has yet to see that it is over. */
void lifetime_sweep(void);
