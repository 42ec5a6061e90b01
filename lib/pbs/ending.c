/* A note is an empty file, named for the job and its run. */
#include "pbs/ending.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/paths.h"

#define ENDINGS_DIR STATE_DIR "/pbs/endings"

static const char *note_path(const char *job_id, uint64_t run, char path[PATH_SIZE])
{
	(void)text_format(path, PATH_SIZE, ENDINGS_DIR "/%s+%" PRIu64, job_id, run);
	return path;
}

/* The mom's log tells of the end too, but users can get text of their own into it. */
static bool has_ended_unwritten(const struct job_file *file)
{
	char path[PATH_SIZE];

	if (!job_file_is_primary(file))
		return file_exists(note_path(file->id, file->run, path));
	const pid_t script = job_file_script(file);
	return script > 0 && kill(script, 0) < 0 && errno == ESRCH;
}

enum run_stage job_stage_now(const struct job_file *file)
{
	const enum run_stage written = job_file_stage(file);

	return written == RUN_GOES_ON && has_ended_unwritten(file) ? RUN_TOLD_TO_END : written;
}

enum job_state job_state_now(const struct job_file *file)
{
	return job_stage_now(file) == RUN_GOES_ON ? job_file_state(file) : JOB_ENDING;
}

int ending_note(const struct job *job, struct error *error)
{
	CLEANUP(job_file_free) struct job_file file = {0};
	char path[PATH_SIZE];

	/* On the primary another hook may yet refuse the deletion, and the file will show it otherwise. */
	int r = job_file_of(job, &file, error);
	if (r < 0 || job_file_is_primary(&file))
		return r;
	r = directory_make(ENDINGS_DIR, 0755);
	if (r == 0)
		r = file_replace(note_path(job->id, job->run, path), 0644, "", 0);
	return r < 0 ? error_system(error, r, "cannot write to " ENDINGS_DIR) : 0;
}

void endings_keep(const struct jobs *jobs)
{
	CLEANUP(strings_free) struct strings notes = {0};
	char path[PATH_SIZE];

	(void)paths_matching(&notes, ENDINGS_DIR "/*");
	FOR_EACH(note, &notes) {
		bool is_current = false;

		FOR_EACH(job, jobs)
			is_current |= text_equal(*note, note_path(job->id, job->run, path));
		if (!is_current)
			unlink(*note);
	}
}
