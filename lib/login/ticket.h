/*
 * How `gpu-adopt connect` names the job for one connection. A process of the user listens on an abstract socket whose
 * name holds the job and the client's address and port. Nothing is stored, so a ticket cannot outlast its holder.
 */
#pragma once

#include "scheduler/scheduler.h"

/* Returns the listening socket. */
int ticket_offer(const char *job_id, const struct connection *connection);

/* Takes one caller from it. True if that was a login which has used the ticket. */
bool ticket_was_used(int listener);

/* Whether the user holds a ticket to the job for the connection. With `use`, the holder is told that it may go. */
bool ticket_exists(const char *job_id, uid_t uid, const struct connection *connection, bool use);
