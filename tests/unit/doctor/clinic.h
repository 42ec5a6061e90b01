/* An image on which doctor finds nothing, and running doctor and its fixes there. */
#pragma once

#include "config.h"
#include "node.h"
#include "pam/scratch.h"

#define SSHD_CONF "/etc/ssh/sshd_config"
#define CGROUP_CONF "/etc/slurm/cgroup.conf"
#define MODULES "/usr/lib64/security"
#define PLUGINS "/usr/lib64/slurm"
#define HOOK HELPER_DIR "/slurm-hook"

/* The node gpu01: Debian's stack with the product enabled, Slurm, two GPUs and cgroup v2. */
int clinic_setup(void **state);
#define CLINIC_TEST(test) cmocka_unit_test_setup_teardown(test, clinic_setup, image_teardown)

/* Runs a shell command in the image's top directory, with the stubs and gpu-adopt on the path. It must succeed. */
void sh(const char *format, ...) PRINTF(1, 2);

/* Stands in for a program that would act on this machine. `script` sees the image as its working directory. */
void stub(const char *name, const char *script);

/* What the admin does in an editor: a sed command for the line at which it opens. They delete it unless told. */
void when_editing(const char *command);

struct seen {
	const char *level, *place, *message, *advice, *fix; /* the place is FILE:LINE, without the root */
};

/* The ids of the faults and warnings, in order. */
const char *problems(void);
const char *unchecked(void);
struct seen finding(const char *id);

/* The finding is there, with that level and place, and gone after its fix has been run as printed. */
struct seen assert_cured_at(const char *id, const char *level, const char *place);
#define assert_cured(id, level) assert_cured_at(id, level, NULL)
#define assert_problems(ids) assert_string_equal(problems(), ids)
