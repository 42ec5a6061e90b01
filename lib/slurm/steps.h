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
	bool hung_up;              /* so it counts as gone, but it may only have been short of something */
	bool was_silent, was_gone; /* at an earlier login */
	uid_t uid;                 /* ANY_USER until known */
	enum job_state state;
	pid_t pid;
};

struct steps {
	struct step *items; /* by job number */
	size_t count;
	int64_t new_stamp; /* if not 0, the list holds while this is the directory's ctime, which is worth remembering
			    */
};

/* The extern steps, with the owners that earlier logins learnt. */
int steps_list_extern(const struct scheduler *scheduler, struct steps *ret, struct error *error);
int steps_list_others(const struct scheduler *scheduler, struct steps *ret, struct error *error);

/* Keeps the extern steps for later logins, which then need neither read the directory nor ask other users' steps. */
void steps_remember(const struct scheduler *scheduler, const struct steps *steps);

struct step *steps_find(const struct steps *steps, uint32_t job);
void steps_free(struct steps *steps);
