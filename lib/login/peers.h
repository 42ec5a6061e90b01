/* Whether a connection comes from another node of a job. It asks the controller and DNS, so it is not for sshd. */
#pragma once

#include "login/record.h"

/* 1 if the address is one of the job's other nodes, 0 if not. What it learns is kept in the job's record. */
int peers_include(const struct scheduler *scheduler, const struct job *job, const char *address,
		  struct deadline deadline, struct error *error);

/* Whether a host name is a node's: its own, or that of a further interface, such as "gpu7-ib" or "ib-gpu7.lab". */
bool peer_is_named(const char *peer, const char *host);
