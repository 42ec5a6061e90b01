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

/* Whether the job's owner holds a ticket to it for the connection. With `use`, the holder is told that it may go. */
bool ticket_exists(const struct job *job, const struct connection *connection, bool use);
