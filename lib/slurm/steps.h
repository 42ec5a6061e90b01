/* The steps whose sockets are in slurmd's spool directory, and who owns them. */
#pragma once

#include "scheduler/scheduler.h"

struct step {
	char name[108];
	uint32_t job;
	bool is_extern;
	int64_t born; /* the socket's ctime in nanoseconds */

	bool asked;
	bool is_new; /* its owner was not remembered */
	bool gone;
	bool was_silent; /* at an earlier login */
	uid_t uid;       /* ANY_USER until known */
	enum job_state state;
	pid_t pid;
};

struct steps {
	struct step *items;
	size_t count;
};

/* Lists the sockets by job number, a job's extern step first, with the owners that earlier logins learnt. */
int steps_list(const struct scheduler *scheduler, struct steps *ret, struct error *error);

/* Puts the question to every step marked `asked`, all at once. A step that does not answer in time is JOB_SILENT. */
int steps_ask(const char *spool, struct steps *steps, uid_t uid, struct deadline deadline);

/* Keeps the owners of extern steps for later logins, which then need not ask other users' steps. */
void steps_remember(const struct steps *steps);

void steps_free(struct steps *steps);
