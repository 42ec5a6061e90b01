#include "base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/file.h"

#define OUTPUT_MAX (16 << 20)
#define REAP_MILLISECONDS 200
#define START_MILLISECONDS 10000

/* The wait status, or a negative errno. A process that is stuck in the kernel is left behind. */
static int reap(pid_t pid, struct deadline deadline)
{
	int status = 0;

	do {
		pid_t reaped = waitpid(pid, &status, WNOHANG);
		if (reaped != 0)
			return reaped < 0 ? -errno : status;
	} while (deadline_pause(deadline, 1));
	return -ETIMEDOUT;
}

static void put_down(pid_t pid)
{
	kill(-pid, SIGKILL);
	kill(pid, SIGKILL); /* it may have no group yet */
	(void)reap(pid, deadline_in(REAP_MILLISECONDS));
}

/* In the child. Returns only on failure, with errno set. */
static void become(const char *const argv[], const char *variable, int output)
{
	const char *environment[] = {variable, NULL};
	sigset_t none;

	/*
	 * pam_selinux has named the user's context for the next program, and the helper must not start in it. The
	 * caller needs it still, which is why this is a fork and not posix_spawn. With no SELinux the write fails.
	 */
	int context = open("/proc/self/attr/exec", O_WRONLY | O_CLOEXEC);
	if (context >= 0)
		(void)!write(context, "", 0);

	for (int number = 1; number < NSIG; number++)
		(void)signal(number, SIG_DFL);
	sigemptyset(&none);

	/* Its deadline is kept by the caller, so it must not outlive a caller that is killed. */
	if (output >= 0)
		(void)prctl(PR_SET_PDEATHSIG, SIGKILL);

	/* Copies above 2, in case the caller has closed a standard descriptor. */
	int null = fcntl(open("/dev/null", O_RDWR | O_CLOEXEC), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	output = output < 0 ? null : fcntl(output, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (dup2(null, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 &&
	    setsid() >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
		execve(argv[0], (char *const *)argv, (char *const *)environment);
}

/* Standard output and error go to `output`, or nowhere if that is negative. */
static int spawn(const char *const argv[], const char *variable, int output, struct deadline deadline, pid_t *ret,
		 struct error *error)
{
	sigset_t all, before;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_system(error, errno, "cannot run %s", argv[0]);
	CLEANUP(close_fd) int reader = ends[0];

	/* None of the caller's handlers may run in the child. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t pid = fork();
	if (pid == 0) {
		int writer = fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

		become(argv, variable, output);
		(void)!write(writer, &(int){errno}, sizeof(int));
		_exit(127);
	}
	int failure = pid < 0 ? errno : 0;
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);

	if (pid < 0)
		return error_system(error, failure, "cannot run %s", argv[0]);

	/* A successful execve closes the pipe with nothing in it. One from a dead file server never returns. */
	int r = deadline_wait(deadline, reader, POLLIN);
	if (r < 0 || read(reader, &failure, sizeof(failure)) > 0) {
		put_down(pid);
		return error_system(error, r < 0 ? r : failure, "cannot run %s", argv[0]);
	}
	*ret = pid;
	return 0;
}

int program_run(const char *const argv[], const char *variable, struct deadline deadline, char **ret,
		struct error *error)
{
	int ends[2];
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_system(error, errno, "cannot run %s", argv[0]);
	CLEANUP(close_fd) int reader = ends[0];
	int r = fcntl(reader, F_SETFL, O_NONBLOCK) < 0 ? error_system(error, errno, "cannot run %s", argv[0])
						       : spawn(argv, variable, ends[1], deadline, &pid, error);
	close(ends[1]);
	if (r < 0)
		return r;

	ssize_t length = fd_read_all(reader, OUTPUT_MAX, deadline, ret);
	int status = length < 0 ? (int)length : reap(pid, deadline);
	if (status < 0 && status != -ECHILD)
		put_down(pid);
	if (status < 0)
		return error_system(error, status, "no answer from %s", argv[0]);
	if (WIFSIGNALED(status))
		return error_set(error, EIO, "%s was killed by signal %d", argv[0], WTERMSIG(status));
	if (WEXITSTATUS(status) == 0)
		return 0;

	const char *output = text_trim(*ret), *newline = strrchr(output, '\n');
	if (!*output)
		return error_set(error, EIO, "%s failed with status %d", argv[0], WEXITSTATUS(status));
	return error_set(error, EIO, "%s", newline ? newline + 1 : output);
}

int program_start(const char *const argv[], pid_t *ret, struct error *error)
{
	return spawn(argv, NULL, -1, deadline_in(START_MILLISECONDS), ret, error);
}

void program_close_inherited(void)
{
	CLEANUP(close_dir) DIR *dir = opendir("/proc/self/fd");
	uint64_t fd;

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (text_to_number(entry->d_name, INT_MAX, &fd) == 0 && fd > STDERR_FILENO && (int)fd != dirfd(dir))
			close((int)fd);
}
