/* `gpu-adopt doctor`: the checks, a file for each group, and what they know of the node. None changes anything. */
#pragma once

#include "doctor/finding.h"
#include "doctor/pam_review.h"

struct doctor_options {
	const char *root;    /* "" on a live system */
	const char *node;    /* NULL to find out */
	const char *service; /* NULL to ask sshd */
	const char *user;    /* for a trial login, or NULL */
};

/* The module that puts logins in their jobs. Under enforce=no, ours is not it. */
enum adopter {
	ADOPTER_NONE,
	ADOPTER_OURS,
	ADOPTER_SLURM,
};

enum cgroup_mode {
	CGROUP_UNKNOWN, /* as in an image */
	CGROUP_V1,      /* hybrid too */
	CGROUP_V2,
};

struct doctor {
	struct doctor_options options;
	struct findings findings;
	bool live; /* not an image */

	/* Known to every check, except that check_sshd() finds the service and check_settings() the settings */
	char service[64];
	struct pam_stack stacks[PHASE_COUNT];
	const struct pam_entry *ours[PHASE_COUNT], *slurm_line; /* the first of each, or NULL */
	struct settings settings;                               /* as our session line sees them */
	enum adopter adopter;
	struct scheduler scheduler; /* its name is NULL if none was found */
	struct error no_scheduler;  /* and this says why */
	bool runs_jobs;             /* it is a compute node, or an image for one */
	enum cgroup_mode cgroup_mode;

	bool keyboard_interactive, penalties; /* are on in sshd */
	bool wants_enable;                    /* a fix runs `gpu-adopt enable` */
};

/* Runs every check. The doctor starts out zeroed but for its options. */
void doctor_examine(struct doctor *doctor);
void doctor_free(struct doctor *doctor);

/* Whether a check may look at what only root sees of a running node. If not, `what` is listed as not checked. */
bool doctor_may_look(struct doctor *doctor, const char *what);

/* A path of the node, below the root. The result lasts to the end of the enclosing block. */
#define ON_NODE(doctor, path) doctor_path(doctor, (char[PATH_SIZE]){0}, path)
const char *doctor_path(const struct doctor *doctor, char buffer[PATH_SIZE], const char *path);

/* The first path that matches one of the NULL-terminated glob(7) patterns below the root. */
bool doctor_find(const struct doctor *doctor, const char *const patterns[], char ret[PATH_SIZE]);

void check_sshd(struct doctor *doctor);
void check_settings(struct doctor *doctor);
void check_pam(struct doctor *doctor);
void check_pam_can_be_enabled(struct doctor *doctor);
void check_sshd_with_stack(struct doctor *doctor);
bool check_pbs(struct doctor *doctor); /* false if the scheduler is another, or none */
void check_slurm(struct doctor *doctor);
void check_cgroup(struct doctor *doctor);
void check_fence(struct doctor *doctor);
void check_selinux(struct doctor *doctor);
void check_login(struct doctor *doctor);
