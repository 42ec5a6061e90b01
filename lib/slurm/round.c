#include "slurm/round.h"

#include <errno.h>

#include "base/cleanup.h"
#include "slurm/stepd.h"

#define AT_ONCE 256 /* well within sshd's limit on descriptors */

/* A step gets less time once the user is known to have another job, if it may not be theirs, and if it was silent. */
#define SIBLING_MILLISECONDS 700
#define STRANGER_MILLISECONDS 300
#define STUCK_MILLISECONDS 500
#define STUCK_STRANGER_MILLISECONDS 50

/* Questions that are under way. */
struct round {
	struct question {
		struct step *step; /* NULL once it is settled */
		int32_t answer[3]; /* version, uid, state */
		size_t received;
	} questions[AT_ONCE];
	struct pollfd fds[AT_ONCE];
	size_t count;
};

static void round_end(struct round *round)
{
	for (size_t i = 0; i < round->count; i++)
		close_fd(&round->fds[i].fd);
}

/* Takes a question as far as it goes without waiting. Returns 1 once it is settled. */
static int advance(const char *spool, struct question *question, int *fd)
{
	static const int32_t requests[] = {STEPD_OUR_VERSION, STEPD_UID, STEPD_STATE};
	struct step *step = question->step;

	if (*fd < 0) {
		int r = stepd_connect(spool, step->name, requests, sizeof(requests), &step->pid);

		step->gone = r == -ECONNREFUSED || r == -ENOENT;
		if (r < 0 && r != -EAGAIN)
			return step->gone ? 1 : r;
		*fd = r < 0 ? -1 : r;
		return 0;
	}

	ssize_t n =
		read(*fd, (char *)question->answer + question->received, sizeof(question->answer) - question->received);
	if (n < 0 && errno == EAGAIN)
		return 0;
	if (n < 0 && errno != ECONNRESET)
		return -errno;
	if (n <= 0) {
		/* A step hangs up on its way out. */
		step->hung_up = step->gone = question->received % sizeof(int32_t) == 0;
		return 1;
	}
	question->received += (size_t)n;
	if (question->received < sizeof(question->answer))
		return 0;
	if (question->answer[0] > 0 && question->answer[0] <= STEPD_OUR_VERSION) {
		step->state = stepd_job_state(question->answer[2]);
		if (step->state != JOB_SILENT)
			step->uid = (uid_t)question->answer[1];
	}
	return 1;
}

static int patience_with(const struct step *step, bool user_has_job)
{
	if (step->was_silent)
		return user_has_job ? STUCK_STRANGER_MILLISECONDS : STUCK_MILLISECONDS;
	if (!user_has_job)
		return STEPD_PATIENCE_MILLISECONDS;
	return step->uid == ANY_USER ? STRANGER_MILLISECONDS : SIBLING_MILLISECONDS;
}

static int round_run(const char *spool, struct round *round, uid_t uid, struct deadline deadline)
{
	const int64_t start = clock_microseconds();
	bool user_has_job = false;

	for (bool is_late = false;;) {
		int patience = 0;

		for (size_t i = 0; i < round->count; i++) {
			struct question *question = &round->questions[i];
			struct pollfd *fd = &round->fds[i];
			const struct step *step = question->step;

			int r = step && (fd->fd < 0 || fd->revents) ? advance(spool, question, &fd->fd) : 0;
			if (r < 0)
				return r;
			if (r > 0) {
				user_has_job |= step->uid == uid && step->state == JOB_RUNNING;
				question->step = NULL;
				close_fd(&fd->fd);
			} else if (step && patience_with(step, user_has_job) > patience) {
				patience = patience_with(step, user_has_job);
			}
		}
		if (patience == 0 || is_late)
			return 0;
		/* On a busy node it may be we who were slow, so what has come in meanwhile is still read. */
		is_late = clock_microseconds() - start >= patience * 1000 || deadline_left(deadline) == 0;
		/* Briefly, since a step that was too busy to connect to has no descriptor to wait on. */
		int r = deadline_poll(deadline_within(deadline, is_late ? 0 : 10), round->fds, round->count);
		if (r < 0 && r != -ETIMEDOUT)
			return r;
	}
}

int steps_ask(const char *spool, struct steps *steps, uid_t uid, struct deadline deadline)
{
	for (size_t next = 0; next < steps->count;) {
		CLEANUP(round_end) struct round round;

		for (round.count = 0; next < steps->count && round.count < AT_ONCE; next++) {
			if (!steps->items[next].asked)
				continue;
			round.questions[round.count] = (struct question){.step = &steps->items[next]};
			round.fds[round.count++] = (struct pollfd){.fd = -1, .events = POLLIN};
		}
		int r = round_run(spool, &round, uid, deadline);
		if (r < 0)
			return r;
	}
	return 0;
}
