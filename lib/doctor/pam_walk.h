/* Running a stack as libpam's dispatcher does, without calling any module. */
#pragma once

#include "doctor/pam_stack.h"

struct pam_outcome {
	int status;                    /* what pam_acct_mgmt or pam_open_session would return */
	const struct pam_entry *cause; /* the entry that set it, or NULL if none did */
};

/* Called for each module that is reached, in order. Returns its answer, below PAM_INCOMPLETE. */
typedef int pam_answer_function(const struct pam_entry *entry, void *context);

struct pam_outcome pam_walk(const struct pam_stack *stack, pam_answer_function *answer, void *context);

/*
 * Whether every run of the stack that can still succeed reaches the entry that adopts, and then fails if that refuses
 * an ordinary user.
 */
bool pam_refusal_holds(const struct pam_stack *stack);
