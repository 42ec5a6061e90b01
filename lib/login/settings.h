/* The settings: /etc/security/gpu-adopt.conf, then the module's arguments, which win. */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "scheduler/scheduler.h"

enum action {
	ACTION_DENY,
	ACTION_ALLOW,  /* admit, unconfined */
	ACTION_IGNORE, /* leave the decision to the rest of the PAM stack */
	ACTION_NEWEST,
};

struct settings {
	char admins[512];  /* groups */
	char exempt[2048]; /* users and groups */
	bool enforce;
	bool fence;
	uint64_t fence_cpus;   /* in millionths */
	uint64_t fence_memory; /* in bytes */
	char slurm_conf[PATH_SIZE];
	char pbs_cgroup[256];
	bool has_task_prolog; /* TaskProlog= runs slurm-hook in a way that cannot be seen */

	/* pam_slurm_adopt's */
	enum action action_no_jobs;
	enum action action_unknown;
	enum action action_adopt_failure;
	enum action action_generic_failure;
	bool disable_x11;
	bool join_container;
	bool log_admissions;
	char nodename[128];
	char service[64];

	char unknown_keys[256]; /* for the log; they are otherwise ignored */
};

/*
 * Reads the file below `root` ("" on a live system) and the arguments. After an error the settings hold every
 * value that could be read, so that `admins` still applies.
 */
int settings_load(struct settings *settings, const char *root, int argc, const char *const argv[], struct error *error);

/* Applies one "key = value", which is cut up. */
int settings_apply(struct settings *settings, char *assignment, struct error *error);

/* The name of each key in turn, then NULL. */
const char *settings_key(size_t index);

/* The options refer to the settings' strings. */
struct scheduler_options settings_for_scheduler(const struct settings *settings, const char *root);

/* The next assignment in the text of a settings file, which is cut up. *number starts at 0, and becomes its line. */
char *settings_next_line(char **rest, unsigned *number);
