/* Running foreign code, such as PAM modules, where it can neither harm nor hold up the caller. */
#pragma once

#include <sys/types.h>

#include "base/deadline.h"
#include "base/error.h"

struct child {
	pid_t pid;
	int fd;
};

/* Runs in the child, and calls child_answer once. */
typedef void child_function(int fd, const void *context);

/* Waits for `size` bytes from the function. The child stays as it is until child_release, which is due in any case. */
int child_ask(struct child *child, child_function *function, const void *context, struct deadline deadline, void *ret,
	      size_t size, struct error *error);

/* Sends the answer, and returns once the parent has released the child. */
void child_answer(int fd, const void *answer, size_t size);

/* Lets the child finish, and kills it if it does not. */
void child_release(struct child *child);
