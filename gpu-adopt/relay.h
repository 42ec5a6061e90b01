/* The network side of `connect`: it carries bytes between our standard descriptors and a socket. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct relay {
	int socket;
	pid_t sender; /* a process of its own, so that neither direction ever waits for the other */
};

int relay_open(struct relay *relay, const char *address, const char *port, struct error *error);

/* Returns 0 once the server has hung up, or 1 if `watched` does so first. A further call goes on from there. */
int relay_run(struct relay *relay, int watched, struct error *error);

void relay_end(struct relay *relay);
