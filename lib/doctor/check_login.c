/* `doctor --user NAME`: the real account and session stacks in a child process, and what the kernel says of it. */
#include <pwd.h>
#include <security/pam_appl.h>
#include <string.h>

#include "base/cleanup.h"
#include "cgroup/probe.h"
#include "doctor/child.h"
#include "doctor/doctor.h"
#include "gpu/access.h"
#include "gpu/detect.h"
#include "login/account.h"
#include "login/survey.h"

#define LOGIN_MILLISECONDS 30000
#define STEP_MILLISECONDS 5000
#define FILES_MAX 4096

/* pam_selinux's words. It derives the user's context from its caller's, and a policy may have none for an admin's. */
#define NO_CONTEXT "A valid context for "

struct attempt {
	struct doctor *doctor;
	struct strings paths; /* of every GPU file */
	struct jobs jobs;     /* the user's */
};

struct result {
	bool admitted;
	char said[512]; /* the modules' error messages, or libpam's */
	bool opens[FILES_MAX];
};

static void attempt_free(struct attempt *attempt)
{
	strings_free(&attempt->paths);
	jobs_free(&attempt->jobs);
}

static int listen_to_modules(int count, const struct pam_message **messages, struct pam_response **ret, void *context)
{
	struct result *result = context;

	for (int i = 0; i < count; i++) {
		if (messages[i]->msg_style == PAM_ERROR_MSG)
			(void)TEXT_APPEND(result->said, "%s%s", *result->said ? " " : "", messages[i]->msg);
		else if (messages[i]->msg_style != PAM_TEXT_INFO)
			return PAM_CONV_ERR;
	}
	*ret = calloc((size_t)count, sizeof(**ret));
	return *ret ? PAM_SUCCESS : PAM_BUF_ERR;
}

/* pam_systemd leaves alone a process that is in a session already, as the admin's is and sshd is not. */
static void leave_callers_session(void)
{
	CLEANUP(cgroups_free) struct cgroups of_init = {0};
	struct error unused;

	(void)cgroups_of_process(1, &of_init, &unused);
	FOR_EACH(cgroup, &of_init)
		(void)cgroup_move(cgroup, 0, &unused);
}

static void log_in(int fd, const void *context)
{
	const struct attempt *attempt = context;
	struct result result = {0};
	pam_handle_t *pam = NULL;

	clearenv();
	leave_callers_session();
	int status = pam_start(attempt->doctor->service, attempt->doctor->options.user,
			       &(struct pam_conv){listen_to_modules, &result}, &pam);
	if (status == PAM_SUCCESS)
		status = pam_set_item(pam, PAM_TTY, "ssh");
	if (status == PAM_SUCCESS)
		status = pam_set_item(pam, PAM_RHOST, "localhost");
	if (status == PAM_SUCCESS)
		status = pam_acct_mgmt(pam, 0);
	if (status == PAM_SUCCESS)
		status = pam_open_session(pam, 0);

	result.admitted = status == PAM_SUCCESS;
	if (!*result.said)
		(void)TEXT_COPY(result.said, pam_strerror(pam, status));
	for (size_t i = 0; i < attempt->paths.count && i < FILES_MAX; i++)
		result.opens[i] = file_exists(attempt->paths.items[i]) && !probe_is_denied(attempt->paths.items[i]);
	child_answer(fd, &result, sizeof(result));
	if (result.admitted)
		(void)pam_close_session(pam, 0);
	(void)pam_end(pam, status);
}

/* A trial only shows the effect. The cure is that of the first fault, if there is one. */
static void blame_first_fault(struct doctor *doctor, struct finding *finding)
{
	FOR_EACH(earlier, &doctor->findings) {
		if (earlier == finding || earlier->level != LEVEL_FAULT)
			continue;
		finding_at(finding, earlier->file, earlier->line);
		finding_advise(finding, "The likely cause is %s.", earlier->id);
		fix_run(finding, "%s", earlier->fix);
		return;
	}
	finding_at(finding,
		   doctor->stacks[PHASE_SESSION].files.count ? doctor->stacks[PHASE_SESSION].files.items[0] : "", 0);
	finding_advise(finding, "No other check explains it. `journalctl -t gpu-adopt` has what the modules logged.");
	fix_by_hand(finding);
}

/* The GPU files that a login to the job must not open. None, if the job's GPUs cannot be learnt. */
static void list_foreign(const struct doctor *doctor, const struct job *job, struct strings *ret)
{
	CLEANUP(record_free) struct record record = {0};
	CLEANUP(survey_free) struct survey survey = {0};
	CLEANUP(rules_free) struct rules rules = {0};
	struct error unused;

	(void)record_read_for(job, &record);
	if (survey_job(&doctor->scheduler, job, &record, deadline_in(STEP_MILLISECONDS), &survey, &unused) == 0 &&
	    survey.inventory.schedules_gpus && !*survey.unknown.text &&
	    gpus_rules(&survey.inventory, &rules, &unused) == 0)
		(void)gpus_paths(&survey.inventory, &rules, false, ret);
}

static void report_admission(const struct attempt *attempt, const struct passwd *account, pid_t pid,
			     const struct result *result)
{
	struct doctor *doctor = attempt->doctor;
	CLEANUP(cgroups_free) struct cgroups cgroups = {0};
	CLEANUP(strings_free) struct strings foreign = {0};
	const struct job *job = survey_job_of(&doctor->scheduler, &attempt->jobs, pid);
	char gpus[512] = "", where[128] = "no job";
	bool leaks = false;
	struct error unused;

	if (job) {
		(void)TEXT_FORMAT(where, "job %s", job->id);
		list_foreign(doctor, job, &foreign);
	}
	for (size_t i = 0; i < attempt->paths.count && i < FILES_MAX; i++) {
		if (!result->opens[i])
			continue;
		leaks |= strings_contain(&foreign, attempt->paths.items[i]);
		(void)TEXT_APPEND(gpus, "%s%s", *gpus ? " " : "", attempt->paths.items[i]);
	}
	(void)cgroups_of_process(pid, &cgroups, &unused);
	const struct cgroup *cgroup = cgroups_for(&cgroups, "devices");
	const char *excuse = job                          ? NULL
			     : account_is_system(account) ? " That is as it should be for a system account."
			     : account_is_exempt(account, &doctor->settings)
				     ? " That is as it should be: they are exempt."
			     : account_is_admin(account, &doctor->settings) ? " That is as it should be for an admin."
									    : NULL;
	const bool is_right = job ? !leaks : excuse != NULL;
	struct finding *finding = finding_add(
		&doctor->findings, is_right ? LEVEL_OK : LEVEL_FAULT, is_right ? "pam.trial" : "pam.trial-unconfined",
		"%s is admitted to %s, in the cgroup %s, and opens %s.%s", account->pw_name, where,
		cgroup ? cgroup->path : "?", *gpus ? gpus : "no GPU", leaks ? " Not all of those are the job's." : excuse ?: "");

	if (!is_right)
		blame_first_fault(doctor, finding);
}

static void report_refusal(const struct attempt *attempt, const char *said)
{
	struct doctor *doctor = attempt->doctor;

	FOR_EACH(job, &attempt->jobs) {
		if (job->state != JOB_RUNNING)
			continue;
		blame_first_fault(doctor, finding_add(&doctor->findings, LEVEL_FAULT, "pam.trial-refused",
						      "%s has job %s here, yet is refused: %s", doctor->options.user,
						      job->id, said));
		return;
	}
	finding_add(&doctor->findings, LEVEL_OK, "pam.trial",
		    "%s has no job here that takes logins, and is refused: %s", doctor->options.user, said);
}

void check_login(struct doctor *doctor)
{
	CLEANUP(attempt_free) struct attempt attempt = {.doctor = doctor};
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(child_release) struct child child = {0};
	struct passwd entry, *account;
	struct result result;
	struct error error;
	char buffer[16384];

	if (getpwnam_r(doctor->options.user, &entry, buffer, sizeof(buffer), &account) != 0 || !account) {
		findings_skip(&doctor->findings, "a login of %s (no such user)", doctor->options.user);
		return;
	}
	if (!doctor->scheduler.name || scheduler_inventory(&doctor->scheduler, &inventory, &error) < 0) {
		inventory_free(&inventory);
		(void)inventory_without_scheduler("", &inventory, &error);
	}
	(void)gpus_all_paths(&inventory, &attempt.paths);

	int r = child_ask(&child, log_in, &attempt, deadline_in(LOGIN_MILLISECONDS), &result, sizeof(result), &error);
	if (doctor->scheduler.name)
		(void)scheduler_find_jobs(&doctor->scheduler, account->pw_uid, deadline_in(STEP_MILLISECONDS),
					  &attempt.jobs, &(struct error){""});
	if (r < 0)
		blame_first_fault(doctor,
				  finding_add(&doctor->findings, LEVEL_FAULT, "pam.trial-refused",
					      "The login of %s did not finish: %s.", account->pw_name, error.text));
	else if (result.admitted)
		report_admission(&attempt, account, child.pid, &result);
	else if (strstr(result.said, NO_CONTEXT))
		findings_skip(&doctor->findings, "a login of %s (pam_selinux serves only sshd; try one over SSH)",
			      account->pw_name);
	else
		report_refusal(&attempt, result.said);
}
