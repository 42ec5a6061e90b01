/* The entry points, and who is let in when a login cannot be confined. */
#include <errno.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <string.h>

#include "allowance.h"
#include "base/cleanup.h"
#include "base/paths.h"
#include "doctor/pam_stack.h"
#include "fence_only.h"
#include "login/account.h"
#include "penalty.h"
#include "report.h"

static int set_environment(pam_handle_t *pam, struct login *login, struct error *error)
{
	FOR_EACH(variable, &login->variables) {
		/* libpam logs an error if asked to unset what is not set. */
		bool needless = !strchr(*variable, '=') && !pam_getenv(pam, *variable);

		if (!needless && pam_putenv(pam, *variable) != PAM_SUCCESS) {
			login->obstacle = OBSTACLE_ENFORCEMENT;
			return error_system(error, ENOMEM, "cannot set the session's environment");
		}
	}
	return 0;
}

/* Only the session phase adopts, so an account line alone would admit users with all GPUs open. */
static int require_session_line(const char *service, struct login *login, struct error *error)
{
	int r = pam_stack_has_session_line(SYSTEM_ROOT, service, error);

	if (r > 0)
		return 0;
	login->obstacle = OBSTACLE_SETUP;
	if (r == 0)
		error_set(error, 0, "/etc/pam.d/%s lacks the line \"session required pam_gpu_adopt.so\"", service);
	return error_set(error, EINVAL, "%s\nAsk an admin to run `gpu-adopt enable`.", error->text);
}

static int confine(const struct call *call, struct login *login, struct error *error)
{
	int r = login_choose(login, error);

	if (r < 0)
		return r;
	if (!call->is_session)
		return require_session_line(call->service, login, error);
	if (!login->settings->enforce)
		return 0;
	r = login_adopt(login, error);
	return r < 0 ? r : set_environment(call->pam, login, error);
}

static enum action action_for(const struct login *login)
{
	const struct settings *settings = login->settings;
	bool has_job = *login->job.id && login->job.uid != ANY_USER && login->job.state != JOB_ENDING;

	switch (login->obstacle) {
	case OBSTACLE_SCHEDULER:
		return settings->action_generic_failure;
	case OBSTACLE_NO_JOB:
		return has_job ? ACTION_DENY : settings->action_no_jobs;
	case OBSTACLE_SEVERAL:
		return settings->action_unknown;
	case OBSTACLE_ENFORCEMENT:
		return settings->action_adopt_failure;
	default:
		return ACTION_DENY;
	}
}

static enum verdict judge(const struct login *login)
{
	if (login->obstacle == OBSTACLE_NONE)
		return login->settings->enforce ? VERDICT_ADOPTED : VERDICT_WOULD_ADOPT;
	if (account_is_admin(login->account, login->settings))
		return VERDICT_ADMIN;
	if (action_for(login) != ACTION_DENY)
		return action_for(login) == ACTION_ALLOW ? VERDICT_ALLOWED : VERDICT_IGNORED;
	return login->settings->enforce ? VERDICT_REFUSED : VERDICT_WOULD_REFUSE;
}

static int decide(struct call *call, int argc, const char **argv)
{
	const int refusal = call->is_session ? PAM_SESSION_ERR : PAM_PERM_DENIED;
	struct connection connection;
	struct settings settings;
	struct error error = {""};
	enum verdict verdict = VERDICT_EXEMPT;
	const char *user;

	if (pam_get_item(call->pam, PAM_USER, (const void **)&user) != PAM_SUCCESS || !user ||
	    pam_get_item(call->pam, PAM_SERVICE, (const void **)&call->service) != PAM_SUCCESS || !call->service)
		return refusal;
	if (text_equal(user, "root"))
		return PAM_IGNORE;
	const struct passwd *account = pam_modutil_getpwnam(call->pam, user);
	if (!account)
		return PAM_USER_UNKNOWN;
	if (account_is_system(account))
		return PAM_IGNORE;

	if (fence_only_is_asked(argc, argv))
		return call->is_session ? fence_only(call, account) : PAM_IGNORE;

	/* pam_env may let users set this. It only ever chooses among their own jobs. */
	const char *endpoints = pam_getenv(call->pam, "SSH_CONNECTION");
	CLEANUP(login_free)
	struct login login = {
		account,
		&settings,
		allowance_take(call),
		.connection = endpoints && connection_parse(endpoints, &connection) == 0 ? &connection : NULL,
		.is_final = call->is_session,
	};
	if (settings_load(&settings, SYSTEM_ROOT, argc, argv, &error) < 0) {
		login.obstacle = OBSTACLE_SETUP;
		error_set(&error, 0, "%s\nAsk an admin to mend the setting.", error.text);
	}
	if (!text_equal(settings.service, "*") && !text_equal_nocase(settings.service, call->service))
		return PAM_IGNORE;

	if (!account_is_exempt(account, &settings)) {
		if (login.obstacle == OBSTACLE_NONE)
			(void)confine(call, &login, &error);
		verdict = judge(&login);
	}
	if (verdict == VERDICT_REFUSED && !call->is_session)
		call->defers = penalty_defer_refusal(call);
	call->was_told = call->is_session && penalty_take_deferral(call);
	report(call, &login, verdict, &error);
	if (!call->is_session)
		allowance_pass_on(call);

	/*
	 * sshd would keep the connection, on which a ControlMaster goes on failing after the user's job has started.
	 * With broken settings we may not know the admins, whom the stack's next lines let in.
	 */
	if (verdict == VERDICT_REFUSED && call->was_told && login.connection && login.obstacle != OBSTACLE_SETUP)
		connection_hang_up(login.connection);
	if (verdict == VERDICT_REFUSED && !call->defers)
		return refusal;
	return settings.enforce && verdict != VERDICT_IGNORED ? PAM_SUCCESS : PAM_IGNORE;
}

/* sshd may run this phase in a fork that then exits, so it only refuses early, and decides nothing for the next. */
int pam_sm_acct_mgmt(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	return decide(&(struct call){pamh, flags, .start = clock_microseconds()}, argc, argv);
}

int pam_sm_open_session(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	return decide(&(struct call){pamh, flags, .start = clock_microseconds(), .is_session = true}, argc, argv);
}

/* What a login starts lives until the job ends, and the job's watcher cleans up then. */
int pam_sm_close_session(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	(void)pamh;
	(void)flags;
	(void)argc;
	(void)argv;
	return PAM_SUCCESS;
}
