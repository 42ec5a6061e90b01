#include "slurm/steps.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "slurm/stepd.h"

#define OWNERS_FILE STATE_DIR "/owners"
#define OWNERS_MAX (16 << 20)
#define AT_ONCE 256 /* well within sshd's limit on descriptors */

/* How long a step may take: one that may be the user's only hope, one that is not, and one known to be stuck. */
#define PATIENCE_MILLISECONDS 2000
#define STRANGER_MILLISECONDS 300
#define STUCK_MILLISECONDS 50

struct owner {
	int64_t born;
	uint32_t job;
	uint32_t uid; /* ANY_USER: it did not answer */
};

struct owners {
	struct owner *items;
	size_t count;
};

void steps_free(struct steps *steps)
{
	free(steps->items);
	*steps = (struct steps){0};
}

static void owners_free(struct owners *owners)
{
	free(owners->items);
}

static int compare_steps(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	if (a->job != b->job)
		return a->job < b->job ? -1 : 1;
	return b->is_extern - a->is_extern;
}

static void recall_owners(struct steps *steps)
{
	CLEANUP(free_text) char *data = NULL;
	ssize_t size = file_read(OWNERS_FILE, OWNERS_MAX, &data);

	for (ssize_t at = 0; at + (ssize_t)sizeof(struct owner) <= size; at += (ssize_t)sizeof(struct owner)) {
		struct owner owner;

		memcpy(&owner, data + at, sizeof(owner));
		const struct step key = {.job = owner.job, .is_extern = true};
		struct step *step = bsearch(&key, steps->items, steps->count, sizeof(key), compare_steps);
		if (step && step->born == owner.born) {
			step->uid = owner.uid;
			step->was_silent = owner.uid == ANY_USER;
		}
	}
}

void steps_remember(const struct steps *steps)
{
	CLEANUP(owners_free) struct owners owners = {0};

	FOR_EACH(step, steps) {
		if (!step->is_extern || step->gone)
			continue;
		struct owner *owner = LIST_ADD(&owners);
		if (!owner)
			return;
		*owner = (struct owner){step->born, step->job, step->uid};
	}
	if (directory_make(STATE_DIR, 0755) == 0)
		(void)file_replace(OWNERS_FILE, 0644, owners.items, owners.count * sizeof(struct owner));
}

int steps_list(const struct scheduler *scheduler, struct steps *ret, struct error *error)
{
	CLEANUP(close_dir) DIR *dir = opendir(scheduler->spool);
	const char *only_node = scheduler->options.node, *only_job = scheduler->options.only_job;

	if (!dir)
		return error_system(error, errno, "%scannot read its spool directory %s",
				    scheduler->daemon ? "slurmd: " : "slurmd is not running; ", scheduler->spool);
	for (const struct dirent *entry; (entry = readdir(dir));) {
		struct step found = {.uid = ANY_USER, .state = JOB_SILENT};
		struct stat status = {0};
		uint32_t number;

		int length = stepd_parse_name(entry->d_name, &found.job, &number);
		if (length < 0 || TEXT_COPY(found.name, entry->d_name) < 0)
			continue;
		if (*only_node && text_after(found.name, only_node) != found.name + length)
			continue;
		if (only_job && strtoul(only_job, NULL, 10) != found.job)
			continue;
		found.is_extern = number == STEPD_EXTERN;
		if (found.is_extern && fstatat(dirfd(dir), found.name, &status, 0) < 0)
			continue;
		found.born = (int64_t)status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec;

		struct step *step = LIST_ADD(ret);
		if (!step)
			return error_system(error, ENOMEM, "cannot list the jobs");
		*step = found;
	}
	if (ret->count > 0) {
		qsort(ret->items, ret->count, sizeof(*ret->items), compare_steps);
		recall_owners(ret);
	}
	return 0;
}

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
	if (n <= 0) {
		/* A step hangs up on its way out. */
		step->gone = question->received % sizeof(int32_t) == 0;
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
		return STUCK_MILLISECONDS;
	return user_has_job && step->uid == ANY_USER ? STRANGER_MILLISECONDS : PATIENCE_MILLISECONDS;
}

static int round_run(const char *spool, struct round *round, uid_t uid, struct deadline deadline)
{
	const int64_t start = clock_microseconds();
	bool user_has_job = false;

	for (;;) {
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
		if (clock_microseconds() - start >= patience * 1000 || deadline_left(deadline) == 0)
			return 0;
		/* Briefly, since a step that was too busy to connect to has no descriptor to wait on. */
		int r = deadline_poll(deadline_within(deadline, 10), round->fds, round->count);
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
