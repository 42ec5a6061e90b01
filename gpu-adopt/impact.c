#include "impact.h"

#include "base/cleanup.h"
#include "login/account.h"
#include "node.h"

/* sshd's unprivileged half names itself "sshd: USER@TERMINAL", or "sshd-session: ..." from OpenSSH 9.8. */
static const struct passwd *ssh_login_of(pid_t pid)
{
	struct process process;
	uid_t owner;

	if (process_read(pid, &process) < 0 || !text_after(process.name, "sshd") || process_owner(pid, &owner) < 0)
		return NULL;
	return getpwuid(owner);
}

static bool is_in_a_job(pid_t pid, uid_t uid, const struct jobs *jobs)
{
	struct error unused;

	FOR_EACH(job, jobs) {
		CLEANUP(job_cgroups_free) struct job_cgroups cgroups = {0};

		if (job->uid == uid && scheduler_job_cgroups(job, &cgroups, &unused) == 0 &&
		    cgroups_verify(&cgroups.job, pid, &unused) == 0)
			return true;
	}
	return false;
}

static unsigned list_logins_outside(const struct jobs *jobs, const struct settings *settings)
{
	CLEANUP(pids_free) struct pids pids = {0};
	unsigned count = 0;
	char name[256];

	(void)pids_of_all(&pids);
	FOR_EACH(pid, &pids) {
		const struct passwd *account = ssh_login_of(*pid);

		if (!account || account_is_system(account) || is_in_a_job(*pid, account->pw_uid, jobs) ||
		    account_is_exempt(account, settings) || account_is_admin(account, settings))
			continue;
		printf("  %s is logged in outside any job (pid %d). That login stays as it is; the next needs a job.\n",
		       TEXT_ESCAPE(name, account->pw_name), *pid);
		count++;
	}
	return count;
}

unsigned impact_list(const struct settings *settings)
{
	const struct scheduler_options options = settings_for_scheduler(settings, "");
	CLEANUP(jobs_free) struct jobs jobs = {0};
	struct scheduler scheduler;
	struct error error;
	unsigned count = 0;
	char name[256];

	if (scheduler_open(&scheduler, &options, &error) < 0 ||
	    scheduler_find_jobs(&scheduler, ANY_USER, node_deadline(), &jobs, &error) < 0) {
		printf("  Every ordinary user would be refused: %s.\n", error.text);
		count++;
	}
	FOR_EACH(job, &jobs) {
		if (job->state != JOB_UNCONTAINED)
			continue;
		printf("  Job %s of %s has no extern step, so its logins would be refused. It needs "
		       "PrologFlags=Contain.\n",
		       job->id, TEXT_ESCAPE(name, user_name(job->uid)));
		count++;
	}
	return count + list_logins_outside(&jobs, settings);
}
