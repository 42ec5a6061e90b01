/* Working out what `enable` and `disable` change in one service's stack. Nothing is written here. */
#pragma once

#include "doctor/pam_file.h"
#include "login/settings.h"

/* The changes are in the order in which to write them: after each one the stack still guards the node. */
struct pam_plan {
	struct pam_change *items;
	size_t count;

	/* From pam_plan_enable only */
	struct settings settings; /* as the module will see them */
	struct strings notes;     /* what was replaced or dropped */
	struct strings concerns;  /* who may lose access */
};

/* The plan starts out zeroed, and is to be freed in any case. `root` is "" on a live system. */
int pam_plan_enable(struct pam_plan *plan, const char *root, const char *service, struct error *error);
int pam_plan_disable(struct pam_plan *plan, const char *root, const char *service, struct error *error);

/* The services that run users' commands at a set time. */
#define PAM_TIMER_SERVICES "cron", "crond", "atd"

/* Adds the fence's block to the stack of such a service, or takes it out. One that is not installed needs no change. */
int pam_plan_fence(struct pam_plan *plan, const char *root, const char *service, bool wanted, struct error *error);

void pam_plan_free(struct pam_plan *plan);
