/* A command to run behind a device filter of its own, with no scheduler. */
#pragma once

#include <pwd.h>

#include "cgroup/rules.h"
#include "gpu/inventory.h"

struct trial {
	char **command;
	const struct passwd *account; /* NULL to stay root */
	struct rules rules;
	struct strings closed;    /* the files that the rules close today */
	struct strings variables; /* NAME=value */
};

void trial_free(struct trial *trial);

/* Runs the command and returns its wait status. What it leaves running is killed, and its cgroups are removed. */
int trial_run(const struct trial *trial, struct error *error);

/* Prints the shell commands that do the same by hand on cgroup v1. */
void trial_explain(const struct trial *trial);
