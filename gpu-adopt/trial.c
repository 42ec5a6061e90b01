#include "trial.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "cgroup/filter.h"
#include "cgroup/probe.h"
#include "cgroup/tree.h"
#include "command.h"
#include "node.h"

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127
}; /* as a shell has them */

void trial_free(struct trial *trial)
{
	rules_free(&trial->rules);
	strings_free(&trial->closed);
	strings_free(&trial->variables);
}

/* Removes the cgroups beside ours whose `run` was killed outright, once they are empty. */
static void sweep(const char *parent)
{
	CLEANUP(strings_free) struct strings dirs = {0};
	uint64_t pid;

	(void)paths_matching(&dirs, "%s/run-*", parent);
	FOR_EACH(dir, &dirs)
		if (text_to_number(text_after(path_name(*dir), "run-"), INT_MAX, &pid) == 0 && kill((pid_t)pid, 0) < 0)
			rmdir(*dir);
}

static void remove_cgroups(struct cgroups *cgroups)
{
	FOR_EACH(cgroup, cgroups) {
		(void)cgroup_destroy(cgroup, node_deadline());
		path_to_parent(cgroup->dir);
		sweep(cgroup->dir);
		rmdir(cgroup->dir);
	}
	cgroups_free(cgroups);
}

static int make_cgroups(struct cgroups *ret, struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups current = {0};
	char name[32];

	(void)TEXT_FORMAT(name, "run-%d", getpid());
	int r = cgroups_of_process(0, &current, error);
	FOR_EACH(hierarchy, &current) {
		struct cgroup own;

		if (r < 0 || !cgroup_bears_on_devices(hierarchy))
			continue;
		r = cgroup_make_own(hierarchy, name, &own, error);
		if (r == 0 && (cgroup_identify(&own) < 0 || cgroups_add(ret, &own) < 0))
			r = error_set(error, EIO, "cannot keep track of %s", own.dir);
	}
	if (r == 0 && !cgroups_for(ret, "devices"))
		return error_set(error, ENOTSUP, "no cgroup hierarchy filters devices");
	return r;
}

static int become(const struct passwd *account, struct error *error)
{
	if (initgroups(account->pw_name, account->pw_gid) < 0 || setgid(account->pw_gid) < 0 ||
	    setuid(account->pw_uid) < 0 || setenv("HOME", account->pw_dir, true) < 0 ||
	    setenv("USER", account->pw_name, true) < 0 || setenv("LOGNAME", account->pw_name, true) < 0)
		return error_system(error, errno, "cannot become %s", account->pw_name);
	return 0;
}

static _Noreturn void run_as_child(const struct trial *trial, const struct cgroups *cgroups)
{
	struct error error;

	if (cgroups_enter(cgroups, &error) < 0 || probe_verify(&trial->closed, &error) < 0 ||
	    (trial->account && become(trial->account, &error) < 0))
		_exit(command_fail(&error));
	FOR_EACH(variable, &trial->variables)
		putenv(*variable);
	execvp(trial->command[0], trial->command);

	int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	error_system(&error, errno, "cannot run %s", trial->command[0]);
	(void)command_fail(&error);
	_exit(status);
}

static int relay_signals_until_exit(pid_t child, const sigset_t *signals)
{
	int status = 0;

	while (waitpid(child, &status, WNOHANG) == 0) {
		siginfo_t info;

		/* What the terminal sends has reached the child already. */
		if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
			kill(child, info.si_signo);
	}
	return status;
}

int trial_run(const struct trial *trial, struct error *error)
{
	static const int relayed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
	CLEANUP(remove_cgroups) struct cgroups cgroups = {0};
	sigset_t signals, before;

	sigemptyset(&signals);
	for (size_t i = 0; i < LENGTH(relayed); i++)
		sigaddset(&signals, relayed[i]);
	sigprocmask(SIG_BLOCK, &signals, &before);
	(void)signal(SIGCHLD, SIG_DFL);

	int r = make_cgroups(&cgroups, error);
	if (r == 0)
		r = filter_apply(cgroups_for(&cgroups, "devices"), &trial->rules, error);
	if (r < 0)
		return r;

	pid_t child = fork();
	if (child < 0)
		return error_system(error, errno, "cannot run %s", trial->command[0]);
	if (child == 0) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		run_as_child(trial, &cgroups);
	}
	return relay_signals_until_exit(child, &signals);
}

static void print_word(const char *word)
{
	if (*word && !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=,./:")]) {
		printf(" %s", word);
		return;
	}
	printf(" '");
	for (; *word; word++)
		(void)(*word == '\'' ? printf("'\\''") : putchar(*word));
	putchar('\'');
}

void trial_explain(const struct trial *trial)
{
	char name[PATH_SIZE];

	puts("# As root, on cgroup v1. devices.list will read \"a *:* rwm\" throughout: the kernel does not list the\n"
	     "# denials of a cgroup that allows by default.\n"
	     "cgroup=/sys/fs/cgroup/devices/by-hand-$$\n"
	     "mkdir $cgroup");
	FOR_EACH(path, &trial->closed) {
		struct device device;

		if (device_from_path("", *path, &device) == 0)
			printf("echo '%c %u:%u rwm' >$cgroup/devices.deny  # %s\n", device.block ? 'b' : 'c',
			       device.major, device.minor, TEXT_ESCAPE(name, *path));
	}
	printf("sh -c 'echo $$ >\"$0\" && exec \"$@\"' $cgroup/cgroup.procs");
	if (trial->account) {
		printf(" setpriv --reuid=%u --regid=%u --init-groups", trial->account->pw_uid, trial->account->pw_gid);
	}
	printf(" env");
	FOR_EACH(variable, &trial->variables)
		print_word(*variable);
	for (char **word = trial->command; *word; word++)
		print_word(*word);
	puts("\nrmdir $cgroup");
}
