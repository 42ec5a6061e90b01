/*
 * What a user has chosen with `gpu-adopt use`: a symbolic link that is named for their uid and whose text is a job's
 * id. Root reads that text, and opens nothing. The directory is a small tmpfs of its own, so that nobody can fill /run.
 */
#pragma once

#include "scheduler/scheduler.h"

#define CHOICE_NONE "none"

/* For root: makes the directory, unless it is there. */
int choices_provide(struct deadline deadline, struct error *error);

/* Empty if the user has made none. It is the user's own word: it may name any job, or none. */
void choice_read(uid_t uid, char ret[JOB_ID_SIZE]);

/* Sets the caller's choice, or with NULL takes it back. */
int choice_write(const char *job_id, struct error *error);

/* Takes back a user's choice if it is that job. */
void choice_withdraw(uid_t uid, const char *job_id);
