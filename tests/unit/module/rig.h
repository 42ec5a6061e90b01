/*
 * The module under the real libpam, on a scratch node with made-up job steps. The node has no prepare-job helper,
 * so no login gets as far as a cgroup: adoption itself is the lab's to prove.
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

/* A shell script in place of the prepare-job helper. */
void put_helper(const char *script);

enum step_state {
	STARTING = 1,
	RUNNING = 2,
	ENDING = 4,
	STUCK = -1,   /* it never answers */
	GARBAGE = -2, /* it answers with text */
	DEAD = -3,    /* only its socket is left */
};

/* `id` is JOB.STEP. */
void step_start(const char *id, uid_t uid, enum step_state state);

/* A step that says once that it is starting, and from then on that it runs. */
void step_start_late(const char *id, uid_t uid);

/* What the last call told the user and the log. */
extern char said[2048];
const char *logged(void);

/* Both also check that the module touched none of the descriptors 0 to 2 and left none open. */
int account(const char *user, int flags);
int session(const char *user, int flags);

/* Checks that both phases refuse with these words. */
void assert_refused(const char *user, const char *words);
