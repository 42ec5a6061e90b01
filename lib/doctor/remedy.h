/* The fixes that several checks share. Each adds to a finding's fix. */
#pragma once

#include "doctor/doctor.h"

enum package {
	PACKAGE_MODULE,
	PACKAGE_SLURM_HELPER,
};

/* `gpu-adopt enable` or `disable`, with the options that this run of doctor calls for. */
void fix_by_enabling(struct doctor *doctor, struct finding *finding);
void fix_by_disabling(const struct doctor *doctor, struct finding *finding);

/* The same for a finding that goes only once our module enforces. */
void fix_by_enforcing(struct doctor *doctor, struct finding *finding);

/* Takes a key out of the settings file and off our module's lines. A finding with no place gets the key's. */
void fix_by_unsetting(const struct doctor *doctor, struct finding *finding, const char *key);

/* A command that must act on the node itself, and so for an image runs in a chroot. */
void fix_on_node(const struct doctor *doctor, struct finding *finding, const char *command);

void fix_by_reinstalling(const struct doctor *doctor, struct finding *finding, enum package package);
void fix_by_booting_cgroup_v1(const struct doctor *doctor, struct finding *finding);
