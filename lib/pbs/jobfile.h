/*
 * The mom's record of one job, mom_priv/jobs/NAME.JB: a fixed header in the machine's own ABI, then attribute records.
 * It holds the job's cookie and bytes of the user's choosing, so none of its text goes into a message unchecked.
 */
#pragma once

#include "scheduler/scheduler.h"

#define JOB_FILES_DIR "mom_priv/jobs"
#define JOB_FILE_SUFFIX ".JB"

struct job_file {
	char id[JOB_ID_SIZE];
	uid_t uid; /* 0 on a sister node until something of the job starts there */
	uint32_t flags;
	uint64_t substate;
	uint64_t started; /* seconds since the epoch; 0 until the job's script starts */
	uint64_t run;     /* never 0; it grows each time that the job is requeued */
	uint64_t session; /* the pid that the mom waits for on the primary; else 0 */

	/* The values of euser, exec_vnode, exec_host2 and Resource_List.place. They point into the data. */
	const char *user, *vnodes, *hosts, *place;
	char *data;
};

/*
 * An error's text is a predicate, such as "is cut short". After one, `uid` is still set if the header was sound.
 * -EPROTO: the file is of an unknown release.
 */
int job_file_parse(const char *data, size_t size, struct job_file *ret, struct error *error);

/* Reads a file that may be of that user, or of ANY_USER. -ESRCH: its header shows it to be another's. */
int job_file_read(const char *path, uid_t uid, struct job_file *ret, struct error *error);

/* Reads the file of a job that was found earlier. -ESRCH: that run of the job has left the node. */
int job_file_of(const struct job *job, struct job_file *ret, struct error *error);

void job_file_free(struct job_file *file);

/* By the file alone. See ending.h. */
enum job_state job_file_state(const struct job_file *file);
enum run_stage job_file_stage(const struct job_file *file);

bool job_file_is_primary(const struct job_file *file);

/* The process whose end is the end of the job, or 0 if the file does not tell. */
pid_t job_file_script(const struct job_file *file);

/* Whether the text has the form of "12.server" or "12[3].server", and so is safe in paths and messages. */
bool job_id_is_sound(const char *id);
