#include "base/connection.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

#define FIRST_DESCRIPTORS 32

static int take_endpoint(char **rest, int family, struct endpoint *ret)
{
	char *address = text_next(rest, " ");
	const char *port = text_next(rest, " ");
	uint64_t number;

	/* A link-local address comes with its interface. */
	if (!port || inet_pton(family, strsep(&address, "%"), ret->address) != 1 ||
	    text_to_number(port, UINT16_MAX, &number) < 0)
		return -EINVAL;
	ret->port = (uint16_t)number;
	return inet_ntop(family, ret->address, ret->text, sizeof(ret->text)) ? 0 : -EINVAL;
}

int connection_parse(const char *text, struct connection *ret)
{
	char copy[2 * CONNECTION_TEXT_SIZE], *rest = copy;

	*ret = (struct connection){.family = strchr(text, ':') ? AF_INET6 : AF_INET};
	if (TEXT_COPY(copy, text) < 0 || take_endpoint(&rest, ret->family, &ret->client) < 0 ||
	    take_endpoint(&rest, ret->family, &ret->server) < 0)
		return -EINVAL;
	return text_next(&rest, " ") ? -EINVAL : 0;
}

const char *connection_format(const struct connection *connection, char text[CONNECTION_TEXT_SIZE])
{
	(void)text_format(text, CONNECTION_TEXT_SIZE, "%s %u %s %u", connection->client.text, connection->client.port,
			  connection->server.text, connection->server.port);
	return text;
}

int connection_of_socket(int fd, struct connection *ret)
{
	char text[2 * CONNECTION_TEXT_SIZE] = "";

	for (int end = 0; end < 2; end++) {
		struct sockaddr_storage storage;
		struct sockaddr *address = (struct sockaddr *)&storage;
		socklen_t size = sizeof(storage);
		char host[NI_MAXHOST], port[NI_MAXSERV];

		if ((end == 0 ? getsockname(fd, address, &size) : getpeername(fd, address, &size)) < 0)
			return -errno;
		if (getnameinfo(address, size, host, sizeof(host), port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
			return -EINVAL;
		(void)TEXT_APPEND(text, "%s %s ", host, port);
	}
	return connection_parse(text, ret);
}

int connection_find_socket(const struct connection *connection, bool clients, uint64_t *ret)
{
	const struct endpoint *near = clients ? &connection->client : &connection->server;
	const struct endpoint *far = clients ? &connection->server : &connection->client;
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{.nlmsg_len = sizeof(request), .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
		{.sdiag_family = (__u8)connection->family,
		 .sdiag_protocol = IPPROTO_TCP,
		 .id = {htons(near->port), htons(far->port), .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply = {0};

	memcpy(request.body.id.idiag_src, near->address, sizeof(near->address));
	memcpy(request.body.id.idiag_dst, far->address, sizeof(far->address));
	/* One look-up in the kernel's table, where /proc/net/tcp would list every socket. It answers within send(). */
	CLEANUP(close_fd) int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
	if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0 || recv(fd, &reply, sizeof(reply), 0) < 0)
		return -errno;
	if (reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || reply.body.idiag_state != TCP_ESTABLISHED)
		return -ENOENT;
	*ret = reply.body.idiag_inode;
	return 0;
}

static bool has_port(int fd, bool of_peer, uint16_t port)
{
	struct sockaddr_in6 address = {0}; /* IPv4's port is in the same place */
	struct sockaddr *any = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);

	return (of_peer ? getpeername(fd, any, &size) : getsockname(fd, any, &size)) == 0 &&
	       (address.sin6_family == AF_INET || address.sin6_family == AF_INET6) && ntohs(address.sin6_port) == port;
}

void connection_hang_up(const struct connection *connection)
{
	for (int fd = 0; fd < FIRST_DESCRIPTORS; fd++)
		if (has_port(fd, false, connection->server.port) && has_port(fd, true, connection->client.port))
			(void)shutdown(fd, SHUT_RDWR);
}
