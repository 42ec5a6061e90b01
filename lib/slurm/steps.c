#include "slurm/steps.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "slurm/stepd.h"

#define OWNERS_FILE STATE_DIR "/owners"
#define OWNERS_MAX (16 << 20)
#define OWNERS_FORMAT 0x6f776e32

/* A directory can change twice within one tick of its time stamps, which is a second on some file systems. */
#define SETTLED_NANOSECONDS 1500000000

struct owners {
	uint32_t format;
	uint32_t count;
	int64_t stamp; /* if not 0, these are all the extern steps while this is the spool directory's ctime */
	char node[128];
	struct owner {
		int64_t born;
		uint32_t job;
		uint32_t uid;  /* ANY_USER: it did not answer */
		uint64_t gone; /* a step that crashes leaves its socket behind */
		char name[sizeof((struct step){0}.name)];
	} items[];
};

static void owners_free(struct owners **owners)
{
	free(*owners);
}

void steps_free(struct steps *steps)
{
	free(steps->items);
	*steps = (struct steps){0};
}

static int compare_steps(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return a->job < b->job ? -1 : a->job > b->job;
}

struct step *steps_find(const struct steps *steps, uint32_t job)
{
	const struct step key = {.job = job};

	return steps->count > 0 ? bsearch(&key, steps->items, steps->count, sizeof(key), compare_steps) : NULL;
}

static int64_t nanoseconds(struct timespec time)
{
	return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool has_settled(int64_t time)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return time <= nanoseconds(now) - SETTLED_NANOSECONDS;
}

/* NULL if nothing whole has been kept. */
static struct owners *owners_read(void)
{
	char *data = NULL;
	ssize_t size = file_read(OWNERS_FILE, OWNERS_MAX, &data);
	struct owners *owners = (void *)data;

	if (size >= (ssize_t)sizeof(*owners) && owners->format == OWNERS_FORMAT &&
	    (uint64_t)size == sizeof(*owners) + (uint64_t)owners->count * sizeof(struct owner))
		return owners;
	free(data);
	return NULL;
}

void steps_remember(const struct scheduler *scheduler, const struct steps *steps)
{
	CLEANUP(owners_free) struct owners *owners = calloc(1, sizeof(*owners) + steps->count * sizeof(struct owner));

	if (!owners || scheduler->options.only_job)
		return;
	*owners = (struct owners){.format = OWNERS_FORMAT, .stamp = steps->new_stamp};
	(void)TEXT_COPY(owners->node, scheduler->options.node);
	FOR_EACH(step, steps) {
		struct owner *owner = &owners->items[owners->count];

		*owner = (struct owner){.born = step->born, .job = step->job, .uid = step->uid, .gone = step->gone};
		(void)TEXT_COPY(owner->name, step->name);
		/* A new socket refuses connections too, until its step listens. */
		owners->count += !step->gone || (has_settled(step->born) && !step->hung_up);
		if (step->hung_up)
			owners->stamp = 0;
	}
	if (directory_make(STATE_DIR, 0755) == 0)
		(void)file_replace(OWNERS_FILE, 0644, owners, sizeof(*owners) + owners->count * sizeof(struct owner));
}

static int read_spool(const struct scheduler *scheduler, bool is_extern, struct steps *ret, struct error *error)
{
	CLEANUP(close_dir) DIR *dir = opendir(scheduler->spool);
	const char *only_node = scheduler->options.node, *only_job = scheduler->options.only_job;

	if (!dir)
		return error_system(error, errno, "%scannot read its spool directory %s",
				    scheduler->daemon ? "slurmd: " : "slurmd is not running; ", scheduler->spool);
	for (const struct dirent *entry; (errno = 0, entry = readdir(dir));) {
		struct step found = {.is_extern = is_extern, .uid = ANY_USER, .state = JOB_SILENT};
		struct stat status = {0};
		uint32_t number;

		int length = stepd_parse_name(entry->d_name, &found.job, &number);
		if (length < 0 || is_extern != (number == STEPD_EXTERN) || TEXT_COPY(found.name, entry->d_name) < 0)
			continue;
		if (*only_node && text_after(found.name, only_node) != found.name + length)
			continue;
		if (only_job && strtoul(only_job, NULL, 10) != found.job)
			continue;
		if (is_extern && fstatat(dirfd(dir), found.name, &status, 0) < 0 && errno == ENOENT)
			continue;
		found.born = nanoseconds(status.st_ctim);

		struct step *step = LIST_ADD(ret);
		if (!step)
			return error_system(error, ENOMEM, "cannot list the jobs");
		*step = found;
	}
	if (errno)
		return error_system(error, errno, "cannot read %s", scheduler->spool);
	if (ret->count > 0)
		qsort(ret->items, ret->count, sizeof(*ret->items), compare_steps);
	return 0;
}

static int list_remembered(const struct owners *owners, struct steps *ret, struct error *error)
{
	for (const struct owner *owner = owners->items; owner < owners->items + owners->count; owner++) {
		struct step *step = LIST_ADD(ret);

		if (!step)
			return error_system(error, ENOMEM, "cannot list the jobs");
		*step = (struct step){.job = owner->job,
				      .is_extern = true,
				      .born = owner->born,
				      .uid = ANY_USER,
				      .state = JOB_SILENT};
		memcpy(step->name, owner->name, sizeof(step->name) - 1);
	}
	return 0;
}

/* The spool directory's ctime, or 0 if a further change might not show in it. */
static int64_t settled_stamp(const char *spool)
{
	struct stat status;

	return stat(spool, &status) == 0 && has_settled(nanoseconds(status.st_ctim)) ? nanoseconds(status.st_ctim) : 0;
}

int steps_list_extern(const struct scheduler *scheduler, struct steps *ret, struct error *error)
{
	const int64_t stamp = scheduler->options.only_job ? 0 : settled_stamp(scheduler->spool);
	CLEANUP(owners_free) struct owners *owners = owners_read();
	const bool is_current = stamp && owners && owners->stamp == stamp &&
				strncmp(owners->node, scheduler->options.node, sizeof(owners->node)) == 0;

	int r = is_current ? list_remembered(owners, ret, error) : read_spool(scheduler, true, ret, error);
	ret->new_stamp = is_current ? 0 : stamp;
	for (size_t i = 0; owners && i < owners->count; i++) {
		struct step *step = steps_find(ret, owners->items[i].job);

		if (step && step->born && step->born == owners->items[i].born) {
			step->uid = owners->items[i].uid;
			step->gone = step->was_gone = owners->items[i].gone;
			step->was_silent = step->uid == ANY_USER && !step->gone;
		}
	}
	return r;
}

int steps_list_others(const struct scheduler *scheduler, struct steps *ret, struct error *error)
{
	return read_spool(scheduler, false, ret, error);
}
