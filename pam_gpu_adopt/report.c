#include "report.h"

#include <inttypes.h>
#include <security/pam_ext.h>
#include <string.h>
#include <syslog.h>

static const struct {
	const char *name, *greeting;
} whys[] = {
	[WHY_NONE] = {"", ""},
	[WHY_ONLY] = {"only", ""},
	[WHY_CONNECT] = {"connect", " (the one you asked for)"},
	[WHY_SOURCE] = {"source", " (the one this connection comes from)"},
	[WHY_USE] = {"use", " (chosen with `gpu-adopt use`)"},
	[WHY_IN_USE] = {"in-use", " (the one you are already using)"},
	[WHY_NEWEST] = {"newest", " (your newest here)"},
};

static const char *notice_of(const struct login *login)
{
	return *login->record.notice ? login->record.notice : login->notice;
}

static const char *obstacle_name(const struct login *login)
{
	static const char *const names[] = {
		[OBSTACLE_SETUP] = "setup",       [OBSTACLE_SCHEDULER] = "no-scheduler",
		[OBSTACLE_NO_JOB] = "no-job",     [OBSTACLE_SEVERAL] = "several-jobs",
		[OBSTACLE_USE_NONE] = "use-none", [OBSTACLE_ENFORCEMENT] = "enforcement",
	};

	if (login->obstacle == OBSTACLE_NO_JOB && *login->job.id && login->job.uid != ANY_USER)
		return job_state_name(login->job.state);
	return names[login->obstacle];
}

/* Appends " key=value", in quotes where that is needed to keep the value one field. */
static void add_field(char *line, size_t size, const char *key, const char *value)
{
	char escaped[1024];
	const char *quote = strpbrk(value, " =") ? "\"" : "";

	(void)text_append(line, size, "%s%s=%s%s%s", *line ? " " : "", key, quote,
			  TEXT_ESCAPE(escaped, *value ? value : "-"), quote);
}

static void audit(const struct call *call, const struct login *login, enum verdict verdict, const char *cause)
{
	static const char *const results[] = {
		[VERDICT_ADOPTED] = "adopted",
		[VERDICT_REFUSED] = "refused",
		[VERDICT_ADMIN] = "admin",
		[VERDICT_EXEMPT] = "exempt",
		[VERDICT_ALLOWED] = "allowed",
		[VERDICT_IGNORED] = "ignored",
		[VERDICT_WOULD_ADOPT] = "would-adopt",
		[VERDICT_WOULD_REFUSE] = "would-refuse",
	};
	const struct record *record = &login->record;
	const bool adopted = verdict == VERDICT_ADOPTED, trouble = login->obstacle || *notice_of(login);
	const char *source = NULL;
	char line[4096] = "";

	if (!trouble && !login->settings->log_admissions)
		return;
	(void)pam_get_item(call->pam, PAM_RHOST, (const void **)&source);
	const char *const fields[][2] = {
		{"user", login->account->pw_name},
		{"source", source ? source : ""},
		{"job", login->job.uid == ANY_USER ? "" : login->job.id},
		{"why", whys[login->why].name},
		{"gpus", !adopted        ? ""
			 : *record->gpus ? record->gpus
					 : "none"},
		{"enforcer", adopted ? record->enforcer : ""},
		{"result", results[verdict]},
	};
	for (size_t i = 0; i < LENGTH(fields); i++)
		add_field(line, sizeof(line), fields[i][0], fields[i][1]);
	(void)TEXT_APPEND(line, " microseconds=%" PRId64, clock_microseconds() - call->start);
	if (login->obstacle)
		add_field(line, sizeof(line), "reason", obstacle_name(login));
	if (trouble)
		add_field(line, sizeof(line), "detail", login->obstacle ? cause : notice_of(login));
	pam_syslog(call->pam, trouble ? LOG_NOTICE : LOG_INFO, "%s", line);
}

static void greet(const struct call *call, const struct login *login)
{
	const struct record *record = &login->record;
	const char *notice = notice_of(login);
	const char *gpus = !*record->gpus ? "no GPU" : strchr(record->gpus, ',') ? "GPUs " : "GPU ";

	pam_info(call->pam, "You are in job %s%s with %s%s, %s.%s%s", login->job.id, whys[login->why].greeting, gpus,
		 record->gpus, record->limits, *notice ? " " : "", notice);
	if (login->why == WHY_IN_USE || login->why == WHY_NEWEST)
		pam_info(call->pam,
			 "`gpu-adopt status` lists your other jobs here, and `gpu-adopt use JOB` chooses one.");
}

static void tell_user(const struct call *call, const struct login *login, enum verdict verdict, const char *cause,
		      const char *advice)
{
	if (verdict == VERDICT_REFUSED)
		pam_error(call->pam, "Access denied by pam_gpu_adopt: %s%s%s", cause, advice ? "\n  " : "",
			  advice ? advice : "");
	else if (verdict == VERDICT_ADOPTED)
		greet(call, login);
	else if (login->is_stranded)
		pam_info(call->pam, "This login shares the limits and the end of job %s, but may open other GPUs: %s.",
			 login->job.id, cause);
	else if (verdict == VERDICT_EXEMPT)
		pam_info(call->pam, "This login is not confined to a job: you are exempt.");
	else if (verdict == VERDICT_ADMIN)
		pam_info(call->pam, "This login is not confined to a job. You are let in as an admin: %s.", cause);
	else if (verdict == VERDICT_ALLOWED || verdict == VERDICT_IGNORED)
		pam_info(call->pam, "This login is not confined to a job: %s.", cause);
}

void report_fence(const struct call *call, const struct passwd *account, const char *cause)
{
	char line[2048] = "";

	add_field(line, sizeof(line), "user", account->pw_name);
	add_field(line, sizeof(line), "result", cause ? "refused" : "fenced");
	(void)TEXT_APPEND(line, " microseconds=%" PRId64, clock_microseconds() - call->start);
	if (cause) {
		add_field(line, sizeof(line), "reason", "fence");
		add_field(line, sizeof(line), "detail", cause);
	}
	pam_syslog(call->pam, cause ? LOG_NOTICE : LOG_INFO, "%s", line);
}

void report(const struct call *call, const struct login *login, enum verdict verdict, const struct error *error)
{
	struct error copy = *error;
	char *advice = copy.text;
	const char *cause = strsep(&advice, "\n");
	char escaped[512];

	/*
	 * Whoever passes the account phase is decided on again in the session phase. There sshd shows a message to
	 * interactive logins only, whereas one from here would reach the standard error of every scp.
	 */
	bool is_last_word = verdict == VERDICT_REFUSED || verdict == VERDICT_IGNORED ||
			    (verdict == VERDICT_WOULD_REFUSE && login->obstacle == OBSTACLE_SETUP);
	if (!call->is_session && !is_last_word)
		return;

	if (*login->settings->unknown_keys && !call->defers)
		pam_syslog(call->pam, LOG_WARNING, "unknown settings, ignored: %s",
			   TEXT_ESCAPE(escaped, login->settings->unknown_keys));
	if (!call->defers)
		audit(call, login, verdict, cause);
	if (!((unsigned)call->flags & PAM_SILENT) && login->settings->enforce &&
	    (verdict == VERDICT_REFUSED ? !call->was_told : call->is_session))
		tell_user(call, login, verdict, cause, advice);
}
