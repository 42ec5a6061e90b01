/*
 * The module under the real libpam, on a scratch node with made-up job steps. With no prepare-job helper, no
 * login gets as far as a cgroup, and with failing/pretend_kernel.h only into a pretended one. Real adoption is the
 * lab's to prove.
 */
#pragma once

#include <security/pam_appl.h>

#include "image.h"

/* Besides these there are root, the local system account "backup", "early" (uid 500, not local) and "ops" (in wheel).
 */
#define ALICE 1001
#define BOB 1002
#define OPS 1003

#define EXTERN "4294967292"
#define DENIED "Access denied by pam_gpu_adopt: "

int node_setup(void **state);
int node_teardown(void **state);
#define ON_NODE(test) cmocka_unit_test_setup_teardown(test, node_setup, node_teardown)

/* Writes sshd's stack. PAM_IGNORE from our module comes out as PAM_IGNORED. */
void put_stack(const char *arguments, bool with_session_line);
#define PAM_IGNORED PAM_AUTHINFO_UNAVAIL

/* Writes the stack of another service, which the logins that follow go through. */
void put_service(const char *name, const char *arguments);

/* A shell script in place of one of the helpers, and of prepare-job. */
void put_program(const char *name, const char *script);
void put_helper(const char *script);

enum step_state {
	STARTING = 1,
	RUNNING = 2,
	ENDING = 4,
	STUCK = -1,   /* it never answers */
	GARBAGE = -2, /* it answers with text */
	DEAD = -3,    /* only its socket is left */
	HANGS_UP = -4,
};

/* `id` is JOB.STEP. The step has an X11 display and a mount namespace, and makes the file "added-to-step". */
pid_t step_start(const char *id, uid_t uid, enum step_state state);

/* A step that is in that state for its first caller, and runs from then on. */
void step_start_late(const char *id, uid_t uid, enum step_state first);

/* NAME=value, or NULL: what PAM's environment holds from the start, beside the address of a user bus. */
extern const char *pam_variable;

/* What the last call told the user, left in PAM's environment (a blank after each) and logged. */
extern char said[2048], variables[2048];
const char *logged(void);

/* Both also check that the module touched none of the descriptors 0 to 2 and left none open. */
int account(const char *user, int flags);
int session(const char *user, int flags);

/* Checks that both phases refuse with these words. */
void assert_refused(const char *user, const char *words);
