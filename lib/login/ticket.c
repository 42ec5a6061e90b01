#include "login/ticket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"

#define WORD_MILLISECONDS 2000

/* A socket that is bound or connected to the ticket's name. */
static int open_socket(const char *job_id, const struct connection *connection, bool listening)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	char *name = address.sun_path + 1;

	if (text_format(name, sizeof(address.sun_path) - 1, "gpu-adopt/%.*s/%s/%u", (int)strcspn(job_id, "."), job_id,
			connection->client.text, connection->client.port) < 0)
		return -ENAMETOOLONG;
	const socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
	CLEANUP(close_fd) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || (listening ? bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0
				 : connect(fd, (struct sockaddr *)&address, size) < 0))
		return -errno;
	return take_fd(&fd);
}

static bool peer_is(int fd, uid_t uid)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return fd >= 0 && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == uid;
}

int ticket_offer(const char *job_id, const struct connection *connection)
{
	return open_socket(job_id, connection, true);
}

bool ticket_was_used(int listener)
{
	CLEANUP(close_fd) int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	char word;

	return peer_is(fd, 0) && deadline_wait(deadline_in(WORD_MILLISECONDS), fd, POLLIN) >= 0 &&
	       read(fd, &word, 1) == 1;
}

bool ticket_exists(const char *job_id, uid_t uid, const struct connection *connection, bool use)
{
	CLEANUP(close_fd) int fd = open_socket(job_id, connection, false);

	if (!peer_is(fd, uid))
		return false;
	if (use)
		(void)send(fd, "u", 1, MSG_NOSIGNAL);
	return true;
}
