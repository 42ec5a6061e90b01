#include "cgroup/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/cleanup.h"

static bool is_refused(const char *path, int mode)
{
	/* The kernel looks at a file's mode first. That can stop a user; to root, EACCES comes from elsewhere. */
	return access(path, mode) < 0 && (errno == EPERM || (errno == EACCES && getuid() != 0));
}

bool probe_is_denied(const char *path)
{
	/* Asked apart: a filter that allowed only reading would deny the two together. */
	return is_refused(path, R_OK) && is_refused(path, W_OK);
}

int probe_verify(const struct strings *paths, struct error *error)
{
	FOR_EACH(path, paths) {
		errno = 0;
		if (probe_is_denied(*path) || errno == ENOENT)
			continue;
		if (errno)
			return error_system(error, errno, "cannot tell whether %s is closed", *path);
		return error_set(error, EPERM, "%s is not the job's, yet it would open", *path);
	}
	return 0;
}

/* Answers with a byte for each path in each cgroup. */
static _Noreturn void probe_as_child(const struct cgroup *cgroups, size_t count, const struct strings *paths, int fd)
{
	char *answers = malloc(paths->count + 1);
	struct error unused;

	for (size_t c = 0; c < count; c++) {
		if (!answers || cgroup_move(&cgroups[c], 0, &unused) < 0)
			_exit(EXIT_FAILURE);
		for (size_t i = 0; i < paths->count; i++)
			answers[i] = probe_is_denied(paths->items[i]) ? 'd' : 'o';
		if (write(fd, answers, paths->count) != (ssize_t)paths->count)
			_exit(EXIT_FAILURE);
	}
	_exit(EXIT_SUCCESS);
}

int probe_cgroups(const struct cgroup *cgroups, size_t count, const struct strings *paths, struct deadline deadline,
		  struct strings *ret_denied, struct error *error)
{
	const size_t expected = count * paths->count;
	CLEANUP(free_text) char *answers = NULL;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_system(error, errno, "cannot probe %s", cgroups->dir);
	CLEANUP(close_fd) int reader = ends[0];
	pid_t child = fork();
	if (child == 0)
		probe_as_child(cgroups, count, paths, ends[1]);
	int r = child < 0 ? -errno : 0;
	close(ends[1]);
	if (r < 0)
		return error_system(error, r, "cannot probe %s", cgroups->dir);

	ssize_t length = fd_read_all(reader, expected, deadline, &answers);
	kill(child, SIGKILL);
	waitpid(child, NULL, length < 0 ? WNOHANG : 0);
	if (length < 0)
		return error_system(error, (int)length, "cannot probe %s", cgroups->dir);
	if ((size_t)length != expected)
		return error_set(error, EIO, "cannot enter %s to probe it", cgroups[(size_t)length / paths->count].dir);

	for (size_t i = 0; i < expected; i++)
		if (answers[i] == 'd' && strings_add(&ret_denied[i / paths->count], paths->items[i % paths->count]) < 0)
			return error_system(error, ENOMEM, "cannot probe %s", cgroups->dir);
	return 0;
}

int probe_cgroup(const struct cgroup *cgroup, const struct strings *paths, struct deadline deadline,
		 struct strings *ret_denied, struct error *error)
{
	return probe_cgroups(cgroup, 1, paths, deadline, ret_denied, error);
}
