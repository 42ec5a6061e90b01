#include "penalty.h"

#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "doctor/pam_walk.h"

/*
 * The session modules before ours will run, and pam_systemd would start the user's own units on a node where they
 * have no job. logind opens no session on a seat that does not exist.
 */
#define SEAT_VARIABLE "XDG_SEAT"
#define NO_SEAT "refused-by-gpu-adopt"

bool penalty_defer_refusal(const struct call *call)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};
	struct process self;
	struct error unused;

	/* That program came with the penalties. */
	return process_read(getpid(), &self) == 0 && strstr(self.name, "sshd-session") &&
	       pam_stack_read(&stack, &(struct pam_source){SYSTEM_ROOT, call->service, NULL}, "session", &unused) ==
		       0 &&
	       pam_refusal_holds(&stack) && pam_putenv(call->pam, SEAT_VARIABLE "=" NO_SEAT) == PAM_SUCCESS;
}

bool penalty_take_deferral(const struct call *call)
{
	const char *seat = pam_getenv(call->pam, SEAT_VARIABLE);

	return seat && text_equal(seat, NO_SEAT) && pam_putenv(call->pam, SEAT_VARIABLE) == PAM_SUCCESS;
}
