/* A grant is a file named for the job. It is empty, or has the run and then each GPU's last file on a line. */
#include "pbs/grant.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/lock.h"
#include "base/paths.h"
#include "pbs/ending.h"
#include "pbs/pbs.h"

#define GRANTS_DIR STATE_DIR "/pbs/grants"
#define GRANT_MAX (64 << 10)

/* PBS writes a job's file after the hooks for its beginning, which may take their time. */
#define PROMISE_SECONDS 3600

static int write_grant(const char *job_id, const char *text, struct error *error)
{
	char path[PATH_SIZE];

	(void)TEXT_FORMAT(path, GRANTS_DIR "/%s", job_id);
	int r = directory_make(GRANTS_DIR, 0755);
	if (r == 0)
		r = file_replace(path, 0644, text, strlen(text));
	return r < 0 ? error_system(error, r, "cannot write %s", path) : 0;
}

static void forget_departed_jobs(const struct scheduler *scheduler)
{
	CLEANUP(strings_free) struct strings paths = {0};
	CLEANUP(jobs_free) struct jobs jobs = {0};
	struct error unused;
	struct stat status;

	if (paths_matching(&paths, GRANTS_DIR "/*") < 0 || pbs_all_jobs(scheduler, &jobs, &unused) < 0)
		return;
	endings_keep(&jobs);
	FOR_EACH(path, &paths)
		if (!jobs_find(&jobs, path_name(*path)) && stat(*path, &status) == 0 &&
		    time(NULL) - status.st_mtime > PROMISE_SECONDS)
			unlink(*path);
}

int grant_promise(const struct scheduler *scheduler, const char *job_id, struct error *error)
{
	char path[PATH_SIZE];

	if (!job_id_is_sound(job_id))
		return error_set(error, EINVAL, "the job's id is not of a known form, or is too long");
	forget_departed_jobs(scheduler);

	/* PBS may announce a job twice, and a login may have come in between. */
	(void)TEXT_FORMAT(path, GRANTS_DIR "/%s", job_id);
	return utimensat(AT_FDCWD, path, NULL, 0) == 0 ? 0 : write_grant(job_id, "", error);
}

/* By file, since a GPU that fails or appears would shift the numbers. */
static const char *name_of(const struct gpu *gpu)
{
	return gpu->files.items[gpu->files.count - 1].path;
}

int grant_hold(const struct job *job, struct inventory *inventory)
{
	CLEANUP(free_text) char *text = NULL;
	char path[PATH_SIZE];
	uint64_t run;

	(void)TEXT_FORMAT(path, GRANTS_DIR "/%s", job->id);
	int r = (int)file_read(path, GRANT_MAX, &text);
	if (r < 0)
		return r;
	char *rest = text, *line = text_next(&rest, "\n");
	/* A job whose file is unreadable has no known run, and keeps what it had. */
	if (!line || text_to_number(line, UINT64_MAX, &run) < 0 || (job->run && run != job->run))
		return -EAGAIN;
	while ((line = text_next(&rest, "\n")))
		FOR_EACH(gpu, &inventory->gpus)
			gpu->held |= text_equal(name_of(gpu), line);
	return 0;
}

/* Holds the GPUs of the suspended jobs, or of all the others. */
static void hold_others(const struct jobs *jobs, bool suspended, struct inventory *inventory)
{
	FOR_EACH(job, jobs)
		if ((job->state == JOB_SUSPENDED) == suspended && (!job->run || pbs_run_stage(job) != RUN_OVER))
			(void)grant_hold(job, inventory);
}

static int pick(struct inventory *inventory, struct strings *picked, uint64_t count)
{
	FOR_EACH(gpu, &inventory->gpus) {
		if (gpu->managed && !gpu->held && picked->count < count && !strings_contain(picked, name_of(gpu)) &&
		    strings_add(picked, name_of(gpu)) < 0)
			return -ENOMEM;
		gpu->held = false;
	}
	return 0;
}

int grant_make(const struct scheduler *scheduler, const struct job *job, uint64_t count, struct deadline deadline,
	       struct error *error)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(strings_free) struct strings picked = {0};
	CLEANUP(jobs_free) struct jobs jobs = {0};
	char text[GRANT_MAX];

	if (grant_hold(job, &inventory) != -EAGAIN)
		return 0;
	CLEANUP(close_fd) int lock = file_lock(GRANTS_DIR "/.lock", 0, deadline);
	if (lock < 0)
		return error_system(error, lock, "cannot lock " GRANTS_DIR);
	int r = pbs_inventory(scheduler, &inventory, error);
	if (r == 0)
		r = pbs_all_jobs(scheduler, &jobs, error);
	if (r < 0)
		return r;

	/* PBS hands a suspended job's GPUs out again. They are taken last, since that job's memory is still on them. */
	hold_others(&jobs, true, &inventory);
	for (int round = 0; r == 0 && round < 2; round++) {
		hold_others(&jobs, false, &inventory);
		r = pick(&inventory, &picked, count);
	}
	if (r < 0)
		return error_system(error, r, "cannot pick the job's GPUs");
	if (picked.count < count && count != GRANT_ALL)
		return error_set(error, EBUSY, "PBS gave the job ngpus=%" PRIu64 " on %s, but the node has %zu free",
				 count, scheduler->node, picked.count);

	(void)TEXT_FORMAT(text, "%" PRIu64 "\n", job->run);
	FOR_EACH(name, &picked)
		(void)TEXT_APPEND(text, "%s\n", *name);
	return write_grant(job->id, text, error);
}
