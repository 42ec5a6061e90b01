/* A scratch image with PAM files, the command run on it, and the real libpam run on a copy of its stack. */
#pragma once

#include "doctor/pam_stack.h"
#include "image.h"

#define SSHD "/etc/pam.d/sshd"

int scratch_setup(void **state);
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_setup, image_teardown)

/* Stacks shaped like the distributions' own. `account` is added to the account lines of sshd. */
void put_debian(const char *account);
void put_el(const char *account);

/* Runs "gpu-adopt WORDS --root IMAGE", checks its exit status and returns what it printed. */
const char *gpu_adopt(const char *words, int status);

/* The real libpam's verdict on a service in a directory. Adds the messages of its modules to `said`. */
int libpam_run(const char *dir, const char *service, const char *user, const char *type, char *said, size_t size);

/* Accounts that every Linux has. The tests make daemon's group the admins'. */
#define ROOT "root"
#define ADMIN "daemon"
#define USER "nobody"

/* Whether libpam passes the user through one type of sshd's stack. Our module gives `answer`, or is missing if NULL. */
bool passes(const char *type, const char *user, const char *answer);
