/* What a test shares with the copy of the module whose calls can be made to fail. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* In shared memory, so that the calls of a forked child count too. */
struct fault {
	char function[32]; /* it fails at its nth call */
	unsigned nth;
	bool lasts; /* and so does every call after that, of any function */

	unsigned calls; /* of that function so far */
	bool struck;
	char called[1024]; /* the names of the functions that have been called, each between blanks */
	pid_t children[8];
	unsigned child_count;
};

/* The module exports this pointer. While it is NULL nothing fails. */
extern struct fault *injected_fault;

/* Notes a call, and says whether it is to fail. If so, errno is set. */
bool fault_strikes(const char *function, int code);

/* The C library's or libpam's own function, which the module's definition hides. */
void *real_function(const char *name);
#define REAL(name) ((__typeof__(&(name)))real_function(#name))
