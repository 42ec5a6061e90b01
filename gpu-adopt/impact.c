#include "impact.h"

#include "base/cleanup.h"
#include "login/account.h"
#include "node.h"

static unsigned list_logins_outside(const struct node *node, const struct settings *settings)
{
	CLEANUP(pids_free) struct pids pids = {0};
	unsigned count = 0;
	char name[256];

	(void)pids_of_all(&pids);
	FOR_EACH(pid, &pids) {
		uid_t owner = ssh_login_owner(*pid);
		const struct passwd *account = owner == ANY_USER ? NULL : getpwuid(owner);

		if (!account || account_is_system(account) || node_job_of(node, *pid) ||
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
	CLEANUP(node_free) struct node node = {0};
	struct error error;
	unsigned count = 0;
	char name[256];

	if (scheduler_open(&node.scheduler, &options, &error) < 0 ||
	    scheduler_find_jobs(&node.scheduler, ANY_USER, node_deadline(), &node.jobs, &error) < 0) {
		printf("  Every ordinary user would be refused: %s.\n", error.text);
		count++;
	}
	FOR_EACH(job, &node.jobs) {
		if (job->state != JOB_UNCONTAINED)
			continue;
		printf("  Job %s of %s has no extern step, so its logins would be refused. It needs "
		       "PrologFlags=Contain.\n",
		       job->id, TEXT_ESCAPE(name, user_name(job->uid)));
		count++;
	}
	return count + list_logins_outside(&node, settings);
}
