/* libFuzzer target: any bytes as slurmstepd's answers, and as the name of its socket. */
#include <sys/socket.h>

#include "fuzz.h"
#include "slurm/adopt.h"
#include "slurm/stepd.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *text = fuzz_text(data, size);
	CLEANUP(job_extras_free) struct job_extras extras = JOB_EXTRAS_NONE;
	const struct scheduler_options options = {.x11 = true, .namespaces = true};
	struct error error;
	enum job_state state;
	uint32_t job, step;
	int ends[2];

	int length = stepd_parse_name(text, &job, &step);
	require(length < 0 || text[length] == '_');

	require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	CLEANUP(close_fd) int ours = ends[0], theirs = ends[1];
	(void)stepd_send(theirs, data, size);
	shutdown(theirs, SHUT_WR);
	(void)slurm_adopt_over(ours, &(struct adoption){&options, NULL, deadline_in(0)}, &state, &extras, &error);
	/* No descriptor was sent, so none may be believed in. */
	require(extras.mount_namespace < 0 && extras.pid_namespace < 0 && extras.user_namespace < 0);
	return 0;
}
