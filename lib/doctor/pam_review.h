/* The judgments behind `enable`: where the blocks go, which arguments they get, and whom the edit affects. */
#pragma once

#include "doctor/pam_person.h"

enum pam_phase {
	PHASE_ACCOUNT,
	PHASE_SESSION,
	PHASE_COUNT
};

/* Whether `enable` replaces the entry. pam_slurm_adopt goes on guarding the node while ours only logs. */
bool pam_review_replaces(const struct pam_entry *entry, const struct settings *settings);

/* The line of the service's own file before which the block goes. */
int pam_review_place(const struct pam_stack *stack, enum pam_phase phase, unsigned *ret, struct error *error);

/* The arguments of both modules' lines, ours first, one for each key. What is left out is told in `notes`. */
int pam_review_arguments(const struct pam_stack stacks[PHASE_COUNT], struct strings *arguments, struct strings *notes);

/* Adds a line for each rule of an account stack that lets people in without a job, and will no longer. */
int pam_review_staff(const struct pam_stack *stack, const char *service, const struct settings *settings,
		     struct strings *concerns);

/* Refuses an edit that shuts out somebody who has the right to get in, or lets in somebody who has not. */
int pam_review_edit(const struct pam_stack *before, const struct pam_stack *after, const char *service,
		    const struct settings *settings, struct error *error);

/* Adds "file:line: text". */
int pam_review_remark(struct strings *remarks, const struct pam_entry *entry, const char *format, ...) PRINTF(3, 4);
