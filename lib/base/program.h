/* Running a helper program. It inherits nothing: no environment, signal state, standard descriptor or exec context. */
#pragma once

#include <sys/types.h>

#include "base/deadline.h"
#include "base/error.h"

/*
 * Runs argv[0] and returns in *ret what it printed on both streams. `variable` is its whole environment, or NULL.
 * At the deadline it is killed, with its process group, and it dies with the caller. If it fails, the error holds its
 * last line.
 */
int program_run(const char *const argv[], const char *variable, struct deadline deadline, char **ret,
		struct error *error);

/* Starts argv[0] in a session of its own and leaves it running. For our own programs: nobody reaps it. */
int program_start(const char *const argv[], pid_t *ret, struct error *error);

/* For a helper's first line: closes every descriptor above 2, such as sshd's connection. */
void program_close_inherited(void);
