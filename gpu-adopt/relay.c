#include "relay.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/file.h"

int relay_open(struct relay *relay, const char *address, const char *port, struct error *error)
{
	const int yes = 1, retries = 3; /* some 15 s for a node that is down */
	struct addrinfo *found;

	int r = getaddrinfo(address, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
	if (r != 0)
		return error_set(error, ENOENT, "cannot find %s port %s: %s", address, port, gai_strerror(r));
	for (const struct addrinfo *one = found; one && relay->socket < 0; one = one->ai_next) {
		CLEANUP(close_fd) int fd = socket(one->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes)) == 0 &&
		    setsockopt(fd, IPPROTO_TCP, TCP_SYNCNT, &retries, sizeof(retries)) == 0 &&
		    connect(fd, one->ai_addr, one->ai_addrlen) == 0)
			relay->socket = take_fd(&fd);
		r = errno;
	}
	freeaddrinfo(found);
	return relay->socket < 0 ? error_system(error, r, "cannot connect to %s port %s", address, port) : 0;
}

/* Returns false at the end of the input, or of the output. */
static bool copy_some(int from, int to)
{
	static char buffer[256 << 10];
	ssize_t length = read(from, buffer, sizeof(buffer));

	return length > 0 && fd_write_all(to, buffer, (size_t)length) == 0;
}

static _Noreturn void send_input(int socket)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (copy_some(STDIN_FILENO, socket))
		continue;
	shutdown(socket, SHUT_WR);
	_exit(EXIT_SUCCESS);
}

int relay_run(struct relay *relay, int watched, struct error *error)
{
	struct pollfd fds[] = {{relay->socket, POLLIN, 0}, {watched, 0, 0}};

	if (!relay->sender && (relay->sender = fork()) == 0)
		send_input(relay->socket);
	if (relay->sender < 0)
		return error_system(error, errno, "cannot carry the connection");
	do {
		if (watched >= 0 && poll(fds, LENGTH(fds), -1) > 0 && fds[1].revents)
			return 1;
	} while (copy_some(relay->socket, STDOUT_FILENO));
	return 0;
}

void relay_end(struct relay *relay)
{
	if (relay->sender > 0)
		kill(relay->sender, SIGKILL);
	close_fd(&relay->socket);
}
