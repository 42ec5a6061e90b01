/* Telling the log and the user of a decision. */
#pragma once

#include <security/pam_modules.h>

#include "login/login.h"

/* One call of the module by libpam. */
struct call {
	pam_handle_t *pam;
	int flags;
	int64_t start;
	bool is_session;
	const char *service;
	bool defers;   /* this is the account phase, which leaves its refusal to the session phase */
	bool was_told; /* this is the session phase after that */
};

enum verdict {
	VERDICT_ADOPTED,
	VERDICT_REFUSED,
	VERDICT_ADMIN,   /* admitted unconfined, */
	VERDICT_EXEMPT,  /* likewise, */
	VERDICT_ALLOWED, /* and likewise by an action_ setting */
	VERDICT_IGNORED, /* left to the rest of the stack by one */
	VERDICT_WOULD_ADOPT,
	VERDICT_WOULD_REFUSE,
};

/* For a cron or at job. `cause` is NULL if it was fenced. */
void report_fence(const struct call *call, const struct passwd *account, const char *cause);

void report(const struct call *call, const struct login *login, enum verdict verdict, const struct error *error);
