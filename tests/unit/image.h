/* A scratch directory that stands for a node's root. It is the working directory while a test runs. */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "base/file.h"

#define SETTINGS "/etc/security/gpu-adopt.conf"
#define SLURM_CONF "/etc/slurm/slurm.conf"
#define GRES_CONF "/etc/slurm/gres.conf"

int image_setup(void **state);
int image_teardown(void **state);

/* Defines a test, which has no use for cmocka's state, and lists it. */
#define TEST(name) static void name(void **state __attribute__((unused)))
#define IN_IMAGE(test) cmocka_unit_test_setup_teardown(test, image_setup, image_teardown)

/* The strings that these return last until the test ends. */
char *keep(const char *text);
char *formatted(const char *format, ...) PRINTF(1, 2);
char *joined(const struct strings *strings); /* by blanks */

/* Paths are the image's. Missing directories are made. */
const char *in_image(const char *path);
void put(const char *path, const char *format, ...) PRINTF(2, 3);
void put_link(const char *path, const char *target);
void remove_tree(const char *path); /* if it exists */
const char *get(const char *path);

void assert_contains(const char *text, const char *part);
#define assert_ok(call) assert_int_equal(call, 0)
