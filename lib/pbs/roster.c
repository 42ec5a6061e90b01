/* A roster is a line with the stamp, then one for each job: its id, its state and when it started. */
#include "pbs/roster.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "pbs/jobfile.h"
#include "pbs/pbs.h"

#define ROSTERS_DIR STATE_DIR "/pbs/users"
#define ROSTER_MAX (4 << 20)
#define SECOND UINT64_C(1000000000)

static uint64_t in_nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t roster_stamp(const char *dir)
{
	struct timespec now;
	struct stat status;

	if (clock_gettime(CLOCK_REALTIME, &now) < 0 || stat(dir, &status) < 0)
		return 0;
	/* Two changes within one tick of the file system's clock leave the same time. Some count whole seconds. */
	const uint64_t changed = in_nanoseconds(status.st_ctim),
		       tick = status.st_ctim.tv_nsec ? SECOND / 20 : 2 * SECOND;
	return changed + tick < in_nanoseconds(now) ? changed : 0;
}

static ssize_t read_roster(uid_t uid, char path[PATH_SIZE], char **ret)
{
	(void)text_format(path, PATH_SIZE, ROSTERS_DIR "/%u", uid);
	return file_read(path, ROSTER_MAX, ret);
}

void roster_write(uid_t uid, uint64_t stamp, const struct jobs *jobs)
{
	CLEANUP(free_text) char *text = NULL, *old = NULL;
	char path[PATH_SIZE];
	size_t size;

	FILE *stream = open_memstream(&text, &size);
	if (!stream)
		return;
	(void)fprintf(stream, "%" PRIu64 "\n", stamp);
	FOR_EACH(job, jobs)
		if (job->uid == uid)
			(void)fprintf(stream, "%s %d %" PRIu64 "\n", job->id, job->state, job->started);
	if (fclose(stream) != 0 || text_equal(text, read_roster(uid, path, &old) < 0 ? "0\n" : old))
		return;
	if (directory_make(ROSTERS_DIR, 0755) == 0)
		(void)file_replace(path, 0644, text, size);
}

bool roster_recall(uid_t uid, uint64_t stamp, struct strings *ret)
{
	CLEANUP(free_text) char *text = NULL;
	char path[PATH_SIZE];
	uint64_t written;

	const ssize_t size = stamp ? read_roster(uid, path, &text) : 0;
	if (size <= 0 || text[size - 1] != '\n')
		return false;
	char *rest = text, *line = text_next(&rest, "\n");
	if (!line || text_to_number(line, UINT64_MAX, &written) < 0 || written != stamp)
		return false;
	while ((line = text_next(&rest, "\n"))) {
		const char *id = strsep(&line, " ");

		if (!job_id_is_sound(id) || strings_add(ret, id) < 0)
			return false;
	}
	return true;
}

/* Anyone may look for a file in the mom's directory whose name they know. */
static int add_if_here(const struct scheduler *scheduler, const char *id, struct job job, struct jobs *jobs)
{
	if (!job_id_is_sound(id) || TEXT_COPY(job.id, id) < 0 ||
	    TEXT_FORMAT(job.address, "%s/" JOB_FILES_DIR "/%s" JOB_FILE_SUFFIX, scheduler->spool, id) < 0 ||
	    (access(job.address, F_OK) < 0 && errno == ENOENT))
		return 0;
	return jobs_add(jobs, &job);
}

int roster_read(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret)
{
	CLEANUP(listings_free) struct listings listings = {0};
	CLEANUP(free_text) char *text = NULL;
	char path[PATH_SIZE];
	struct error unused;
	uint64_t state, started;
	int r = 0;

	(void)read_roster(uid, path, &text);
	for (char *rest = text, *line; r == 0 && rest && (line = text_next(&rest, "\n"));) {
		const char *id = strsep(&line, " "), *state_text = strsep(&line, " ");

		if (line && text_to_number(state_text, JOB_ENDING, &state) == 0 &&
		    text_to_number(line, UINT64_MAX, &started) == 0)
			r = add_if_here(scheduler, id,
					(struct job){.uid = uid, .state = (enum job_state)state, .started = started},
					ret);
	}
	if (r < 0 || pbs_list_jobs(scheduler, deadline, &listings, &unused) < 0)
		return r;

	FOR_EACH(job, ret)
		job->state = JOB_ENDING;
	FOR_EACH(listing, &listings) {
		struct job *known = jobs_find(ret, listing->id);

		if (known)
			known->state = listing->state;
		else if (r == 0 && listing->state != JOB_STARTING)
			r = add_if_here(scheduler, listing->id,
					(struct job){.uid = uid, .state = listing->state, .started = UINT64_MAX}, ret);
	}
	return r;
}
