#include "allowance.h"

#include <inttypes.h>

/* sshd may run the account phase in a fork, and brings back only the environment. */
#define SPENT_VARIABLE "GPU_ADOPT_MILLISECONDS"
#define NEGLIGIBLE_MILLISECONDS 50

struct deadline allowance_take(struct call *call)
{
	const char *text = pam_getenv(call->pam, SPENT_VARIABLE);
	uint64_t spent = 0;

	if (!call->is_session)
		return deadline_in(EARLY_MILLISECONDS);
	/* pam_env may let users set it, so the rest is always enough for a login. */
	if (text && text_to_number(text, EARLY_MILLISECONDS, &spent) < 0)
		spent = EARLY_MILLISECONDS;
	if (text)
		(void)pam_putenv(call->pam, SPENT_VARIABLE);
	call->start -= (int64_t)spent * 1000;
	return deadline_in(LOGIN_MILLISECONDS - (int)spent);
}

void allowance_pass_on(const struct call *call)
{
	const int64_t spent = (clock_microseconds() - call->start) / 1000;
	char assignment[64];

	if (spent > NEGLIGIBLE_MILLISECONDS && TEXT_FORMAT(assignment, SPENT_VARIABLE "=%" PRId64, spent) == 0)
		(void)pam_putenv(call->pam, assignment);
}
