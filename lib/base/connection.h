/* A TCP connection, and the sockets at its ends. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/types.h>

struct endpoint {
	char text[INET6_ADDRSTRLEN]; /* the address in its usual form */
	uint32_t address[4];         /* in network order; IPv4 takes the first word */
	uint16_t port;
};

struct connection {
	int family;
	struct endpoint client, server;
};

/* As in SSH_CONNECTION: the client's address and port, then the server's. */
#define CONNECTION_TEXT_SIZE 128
int connection_parse(const char *text, struct connection *ret);
const char *connection_format(const struct connection *connection, char text[CONNECTION_TEXT_SIZE]);

/* From the client's socket. */
int connection_of_socket(int fd, struct connection *ret);

/* The inode of the socket at one end; -ENOENT if that end is not on this machine. */
int connection_find_socket(const struct connection *connection, bool clients, uint64_t *ret);

/* Shuts down the server's end, if it is among the caller's first descriptors. */
void connection_hang_up(const struct connection *connection);
