#include "base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/file.h"

#define OUTPUT_MAX (16 << 20)
#define REAP_MILLISECONDS 200

/* Standard output and error go to `output`, or nowhere if that is negative. */
static int spawn(const char *const argv[], const char *variable, int output, pid_t *ret, struct error *error)
{
	CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	const char *environment[] = {variable, NULL};
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

	int r = output < 0 ? posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0)
			   : posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (r == 0)
		r = posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	if (r == 0)
		r = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (r == 0)
		r = posix_spawn(ret, argv[0], &actions, &attributes, (char *const *)argv, (char *const *)environment);
	return r == 0 ? 0 : error_system(error, r, "cannot run %s", argv[0]);
}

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

int program_run(const char *const argv[], const char *variable, struct deadline deadline, char **ret,
		struct error *error)
{
	int ends[2];
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_system(error, errno, "cannot run %s", argv[0]);
	CLEANUP(close_fd) int reader = ends[0];
	int r = fcntl(reader, F_SETFL, O_NONBLOCK) < 0 ? error_system(error, errno, "cannot run %s", argv[0])
						       : spawn(argv, variable, ends[1], &pid, error);
	close(ends[1]);
	if (r < 0)
		return r;

	ssize_t length = fd_read_all(reader, OUTPUT_MAX, deadline, ret);
	int status = length < 0 ? (int)length : reap(pid, deadline);
	if (status < 0 && status != -ECHILD) {
		kill(-pid, SIGKILL);
		(void)reap(pid, deadline_in(REAP_MILLISECONDS));
	}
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
	return spawn(argv, NULL, -1, ret, error);
}

void program_close_inherited(void)
{
	CLEANUP(close_dir) DIR *dir = opendir("/proc/self/fd");
	uint64_t fd;

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (text_to_number(entry->d_name, INT_MAX, &fd) == 0 && fd > STDERR_FILENO && (int)fd != dirfd(dir))
			close((int)fd);
}
