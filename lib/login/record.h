/* What has been set up for one run of a job, kept in a root-owned file under /run for its later logins. */
#pragma once

#include <signal.h>

#include "scheduler/scheduler.h"

enum stage {
	STAGE_BEGUN,       /* not fit for logins, but there is something to clean up */
	STAGE_PROVISIONAL, /* the job's GPUs could not be learnt, so none opens; each login tries again */
	STAGE_READY,
};

struct record {
	struct job job; /* from the Prolog until the job runs, it has not begun */
	enum stage stage;
	pid_t watcher;
	uint64_t watcher_started;

	struct cgroups logins;    /* one in each hierarchy; those with an inode end with the job */
	struct cgroups provided;  /* the job's own, where the scheduler makes none */
	struct strings closed;    /* the GPU files that must not open */
	struct strings variables; /* NAME=value */
	char gpus[1024];
	char enforcer[16];
	char limits[64];
	char notice[sizeof(struct error)]; /* for the user and the log */

	/* Learnt only once a login has had to choose between this job and another */
	bool knows_peers;
	struct strings peers;     /* the names and addresses of its other nodes */
	struct strings strangers; /* addresses that were found to be none of those */

	/* Left by the scheduler's start-of-job hook */
	bool from_hook;
	char hook_gpus[4096];      /* indices */
	struct cgroups hook_made;  /* for the job's own processes; removed once empty */
	struct strings hook_notes; /* for the hook's own later use */
};

int record_read(const char *job_id, struct record *ret);
int record_write(const struct record *record, struct error *error);
void record_remove(const char *job_id);
void record_free(struct record *record);

/* From the text of a record, which is cut up. */
int record_parse(char *text, struct record *ret);

/* The ids of the jobs that have a record. */
int records_list(struct strings *ret);

/* Whether the record is of this run of the job. A Prolog's is, for as long as its watcher waits for the job. */
bool record_is_for(const struct record *record, const struct job *job);
bool record_is_watched(const struct record *record);

/* Reads the record of this run of the job. After a failure *ret is empty. */
int record_read_for(const struct job *job, struct record *ret);

/* Whether a login can go by the record with no more preparation. */
bool record_is_ready(const struct record *record, const struct job *job);

/* Its default action is none, so no other process could come to harm. */
#define LOGIN_SIGNAL SIGURG

/* Tells the watcher that a login is about to be moved. */
void record_announce_login(const struct record *record);

/* Takes the job's lock, which is held until the returned descriptor is closed. */
int record_lock(const char *job_id, struct deadline deadline, struct error *error);
