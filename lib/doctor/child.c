#include "doctor/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/file.h"

#define FINISH_MILLISECONDS 2000

static _Noreturn void run(child_function *function, const void *context, int fd)
{
	/* What a module prints must not land in the report. */
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (dup2(null, stream) < 0)
			_exit(EXIT_FAILURE);
	function(fd, context);
	_exit(EXIT_SUCCESS);
}

int child_ask(struct child *child, child_function *function, const void *context, struct deadline deadline, void *ret,
	      size_t size, struct error *error)
{
	CLEANUP(free_text) char *answer = NULL;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_system(error, errno, "cannot start a process");
	*child = (struct child){fork(), ends[0]};
	if (child->pid == 0) {
		close(ends[0]);
		run(function, context, ends[1]);
	}
	int r = child->pid < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ? -errno : 0;
	close(ends[1]);
	if (r < 0)
		return error_system(error, r, "cannot start a process");

	ssize_t length = fd_read_all(child->fd, size, deadline, &answer);
	if (length < 0)
		return error_system(error, (int)length, "there was no answer");
	if ((size_t)length != size)
		return error_set(error, EIO, "a module ended the process");
	memcpy(ret, answer, size);
	return 0;
}

void child_answer(int fd, const void *answer, size_t size)
{
	char byte;

	if (send(fd, answer, size, MSG_NOSIGNAL) == (ssize_t)size && shutdown(fd, SHUT_WR) == 0)
		(void)recv(fd, &byte, 1, 0);
}

void child_release(struct child *child)
{
	const struct deadline deadline = deadline_in(FINISH_MILLISECONDS);

	if (child->pid == 0)
		return;
	close(child->fd);
	while (child->pid > 0 && waitpid(child->pid, NULL, WNOHANG) == 0) {
		if (!deadline_pause(deadline, 1)) {
			kill(child->pid, SIGKILL);
			break;
		}
	}
}
