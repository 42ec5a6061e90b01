#include "impact.h"

#include "base/cleanup.h"
#include "cgroup/tree.h"
#include "login/account.h"
#include "login/fence.h"
#include "login/survey.h"
#include "node.h"
#include "systemd/slice.h"

#define NAMED_MAX 8

static unsigned list_logins_outside(const struct node *node, const struct settings *settings)
{
	CLEANUP(pids_free) struct pids pids = {0};
	unsigned count = 0;
	char name[256];

	(void)pids_of_all(&pids);
	FOR_EACH(pid, &pids) {
		uid_t owner = ssh_login_owner(*pid);
		const struct passwd *account = owner == ANY_USER ? NULL : getpwuid(owner);

		if (!account || account_is_system(account) || survey_job_of(&node->scheduler, &node->jobs, *pid) ||
		    account_is_exempt(account, settings) || account_is_admin(account, settings))
			continue;
		printf("  %s is logged in outside any job (pid %d). That login goes on; the next needs a job.\n",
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

/* Such as "python (4711), tmux (4690)". A user manager with nothing to manage is not worth a question. */
static void name_processes(uid_t uid, char *buffer, size_t size)
{
	CLEANUP(cgroups_free) struct cgroups slice = {0};
	CLEANUP(pids_free) struct pids pids = {0};
	struct process process;
	struct error unused;
	char name[4 * sizeof(process.name)];
	unsigned count = 0;

	if (slice_cgroups(uid, &slice, &unused) == 0)
		(void)cgroup_processes(slice_tracker(&slice), &pids);
	FOR_EACH(pid, &pids) {
		if (process_read(*pid, &process) < 0 || text_equal(process.name, "systemd") ||
		    text_equal(process.name, "(sd-pam)") || text_after(process.name, "dbus-") ||
		    text_after(process.name, "systemd-user-ru") || count++ >= NAMED_MAX)
			continue;
		(void)text_append(buffer, size, "%s%s (%d)", *buffer ? ", " : "", TEXT_ESCAPE(name, process.name),
				  *pid);
	}
	if (count > NAMED_MAX)
		(void)text_append(buffer, size, " and %u more", count - NAMED_MAX);
}

unsigned impact_list_fenced(const struct settings *settings)
{
	CLEANUP(uids_free) struct uids uids = {0};
	struct error unused;
	unsigned count = 0;

	(void)fence_users(&uids, &unused);
	FOR_EACH(uid, &uids) {
		char processes[1024] = "", name[256];

		if (fence_is_missing(*uid, settings))
			name_processes(*uid, processes, sizeof(processes));
		if (!*processes)
			continue;
		printf("  The fence would restrict %s%s: %s.\n", slice_has_desktop(*uid) ? "the desktop of " : "",
		       TEXT_ESCAPE(name, user_name(*uid)), processes);
		count++;
	}
	if (count > 0)
		puts("  These go on running, with little CPU and memory, and can open no more GPUs. `exempt` spares a "
		     "user.");
	return count;
}
