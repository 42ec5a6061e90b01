/*
 * What `gpu-adopt connect` runs on the job's node, as the user.
 *   connect-agent keys                       prints the node's public host keys
 *   connect-agent JOB ADDRESS PORT ADDRESS PORT   holds a ticket for that connection until its login has used it
 */
#include <errno.h>

#include "base/cleanup.h"
#include "connect_agent.h"
#include "login/ticket.h"

/* Well over sshd's LoginGraceTime. A login that never meets the module, such as an exempt user's, uses no ticket. */
#define HOLD_MILLISECONDS (10 * 60 * 1000)

static int print_keys(struct error *error)
{
	CLEANUP(strings_free) struct strings paths = {0};
	unsigned count = 0;

	(void)paths_matching(&paths, "/etc/ssh/ssh_host_*_key.pub");
	FOR_EACH(path, &paths) {
		CLEANUP(free_text) char *key = NULL;

		if (file_read(*path, 1 << 16, &key) > 0 && printf(AGENT_KEY "%s\n", text_trim(key)) > 0)
			count++;
	}
	return count > 0 ? 0 : error_set(error, ENOENT, "the job's node has no /etc/ssh/ssh_host_*_key.pub");
}

static int hold_ticket(const char *job_id, const struct connection *connection, struct error *error)
{
	const struct deadline deadline = deadline_in(HOLD_MILLISECONDS);
	uint64_t inode;

	if (connection_find_socket(connection, false, &inode) == -ENOENT)
		return error_set(error, ENOENT,
				 "the job's node sees no connection from %s port %u; is there NAT on the way?",
				 connection->client.text, connection->client.port);
	CLEANUP(close_fd) int listener = ticket_offer(job_id, connection);
	if (listener < 0)
		return error_system(error, listener, "cannot name the job to its node");
	puts(AGENT_READY);
	(void)fflush(stdout);

	/* Our input ends when `connect` does. */
	struct pollfd fds[] = {{listener, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
	while (deadline_poll(deadline, fds, LENGTH(fds)) > 0 && !fds[1].revents && !ticket_was_used(listener))
		continue;
	return 0;
}

int main(int argc, char *argv[])
{
	struct connection connection;
	char text[CONNECTION_TEXT_SIZE] = "";
	struct error error;

	for (int i = 2; i < argc; i++)
		(void)TEXT_APPEND(text, "%s ", argv[i]);
	const bool wants_keys = argc == 2 && text_equal(argv[1], "keys");
	if (!wants_keys && connection_parse(text, &connection) < 0) {
		puts("connect-agent is a part of pam_gpu_adopt, and not for use by hand");
		return 2;
	}
	if ((wants_keys ? print_keys(&error) : hold_ticket(argv[1], &connection, &error)) == 0)
		return 0;
	(void)fprintf(stderr, "gpu-adopt: %s\n", error.text);
	return 1;
}
