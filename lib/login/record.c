/* A record is lines of "key<TAB>value". Unknown keys are passed over, so that an upgrade can meet older logins. */
#include "login/record.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/lock.h"
#include "base/paths.h"
#include "cgroup/tree.h"

#define RECORDS_DIR STATE_DIR "/jobs"
#define LOCK_FILE STATE_DIR "/lock"
#define RECORD_MAX (4 << 20)

void record_free(struct record *record)
{
	cgroups_free(&record->logins);
	cgroups_free(&record->provided);
	cgroups_free(&record->hook_made);
	strings_free(&record->closed);
	strings_free(&record->variables);
	strings_free(&record->peers);
	strings_free(&record->strangers);
	strings_free(&record->hook_notes);
	*record = (struct record){0};
}

static int record_path(const char *job_id, char path[PATH_SIZE])
{
	if (!*job_id || *job_id == '.' || strchr(job_id, '/'))
		return -EINVAL;
	return text_format(path, PATH_SIZE, RECORDS_DIR "/%s", job_id);
}

static int take_numbers(char **rest, uint64_t numbers[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!*rest || text_to_number(strsep(rest, "\t"), i == 0 ? UINT64_MAX : UINT32_MAX, &numbers[i]) < 0)
			return -EBADMSG;
	return 0;
}

static int parse_process(char *rest, pid_t *pid, uint64_t *started)
{
	uint64_t numbers[2];

	if (take_numbers(&rest, numbers, LENGTH(numbers)) < 0 || numbers[1] > INT_MAX)
		return -EBADMSG;
	*started = numbers[0];
	*pid = (pid_t)numbers[1];
	return 0;
}

static int parse_cgroup(char *rest, struct cgroups *cgroups)
{
	uint64_t numbers[2];

	if (take_numbers(&rest, numbers, LENGTH(numbers)) < 0)
		return -EBADMSG;
	struct cgroup cgroup = {.inode = numbers[0], .ours = numbers[1]};
	const char *controllers = strsep(&rest, "\t"), *path = strsep(&rest, "\t");
	if (!rest || TEXT_COPY(cgroup.controllers, controllers) < 0 || TEXT_COPY(cgroup.path, path) < 0 ||
	    TEXT_COPY(cgroup.dir, rest) < 0)
		return -EBADMSG;
	return cgroups_add(cgroups, &cgroup);
}

static int parse_job(char *rest, struct record *record)
{
	uint64_t numbers[2];

	if (take_numbers(&rest, numbers, LENGTH(numbers)) < 0 || numbers[0] > STAGE_READY || !rest)
		return -EBADMSG;
	record->stage = (enum stage)numbers[0];
	record->job.uid = (uid_t)numbers[1];
	return TEXT_COPY(record->job.id, rest);
}

static int parse_run(char *rest, struct job *job)
{
	return take_numbers(&rest, &job->run, 1) < 0 || !rest ? -EBADMSG : TEXT_COPY(job->address, rest);
}

static int parse_line(const char *key, char *value, struct record *record)
{
	if (text_equal(key, "job"))
		return parse_job(value, record);
	if (text_equal(key, "keeper"))
		return parse_process(value, &record->job.keeper, &record->job.started);
	if (text_equal(key, "run"))
		return parse_run(value, &record->job);
	if (text_equal(key, "provided"))
		return parse_cgroup(value, &record->provided);
	if (text_equal(key, "watcher"))
		return parse_process(value, &record->watcher, &record->watcher_started);
	if (text_equal(key, "cgroup"))
		return parse_cgroup(value, &record->logins);
	if (text_equal(key, "closed"))
		return strings_add(&record->closed, value);
	if (text_equal(key, "variable"))
		return strings_add(&record->variables, value);
	if (text_equal(key, "gpus"))
		return TEXT_COPY(record->gpus, value);
	if (text_equal(key, "enforcer"))
		return TEXT_COPY(record->enforcer, value);
	if (text_equal(key, "limits"))
		return TEXT_COPY(record->limits, value);
	if (text_equal(key, "notice"))
		return TEXT_COPY(record->notice, value);
	record->knows_peers |= text_equal(key, "knows-peers");
	if (text_equal(key, "peer"))
		return strings_add(&record->peers, value);
	if (text_equal(key, "stranger"))
		return strings_add(&record->strangers, value);
	if (text_equal(key, "hook-cgroup"))
		return parse_cgroup(value, &record->hook_made);
	if (text_equal(key, "hook-note"))
		return strings_add(&record->hook_notes, value);
	if (!text_equal(key, "hook-gpus"))
		return 0;
	record->from_hook = true;
	return TEXT_COPY(record->hook_gpus, value);
}

int record_parse(char *text, struct record *ret)
{
	int r = 0;

	for (char *line; r == 0 && (line = text_next(&text, "\n"));) {
		const char *key = strsep(&line, "\t");

		/* A record cut short would list too few closed files. */
		if (text_equal(key, "end") && *ret->job.id)
			return 0;
		r = line ? parse_line(key, line, ret) : -EBADMSG;
	}
	record_free(ret);
	return r < 0 ? r : -EBADMSG;
}

int record_read(const char *job_id, struct record *ret)
{
	CLEANUP(free_text) char *text = NULL;
	char path[PATH_SIZE];

	record_free(ret);
	int r = record_path(job_id, path);
	if (r == 0)
		r = (int)file_read(path, RECORD_MAX, &text);
	return r < 0 ? r : record_parse(text, ret);
}

static void print_text(FILE *stream, const char *key, const char *value)
{
	(void)fprintf(stream, "%s\t%.*s\n", key, (int)strcspn(value, "\n"), value);
}

static void print_strings(FILE *stream, const char *key, const struct strings *values)
{
	FOR_EACH(value, values)
		print_text(stream, key, *value);
}

static void print_cgroups(FILE *stream, const char *key, const struct cgroups *cgroups)
{
	FOR_EACH(cgroup, cgroups)
		(void)fprintf(stream, "%s\t%" PRIu64 "\t%d\t%s\t%s\t%s\n", key, cgroup->inode, cgroup->ours,
			      cgroup->controllers, cgroup->path, cgroup->dir);
}

static int print_record(const struct record *record, char **ret, size_t *ret_size)
{
	FILE *stream = open_memstream(ret, ret_size);

	if (!stream)
		return -ENOMEM;
	(void)fprintf(stream, "job\t%d\t%u\t%s\n", record->stage, record->job.uid, record->job.id);
	(void)fprintf(stream, "keeper\t%" PRIu64 "\t%d\n", record->job.started, record->job.keeper);
	(void)fprintf(stream, "run\t%" PRIu64 "\t%s\n", record->job.run, record->job.address);
	(void)fprintf(stream, "watcher\t%" PRIu64 "\t%d\n", record->watcher_started, record->watcher);
	print_cgroups(stream, "cgroup", &record->logins);
	print_cgroups(stream, "provided", &record->provided);
	print_strings(stream, "closed", &record->closed);
	print_strings(stream, "variable", &record->variables);
	print_text(stream, "gpus", record->gpus);
	print_text(stream, "enforcer", record->enforcer);
	print_text(stream, "limits", record->limits);
	print_text(stream, "notice", record->notice);
	if (record->knows_peers)
		print_text(stream, "knows-peers", "");
	print_strings(stream, "peer", &record->peers);
	print_strings(stream, "stranger", &record->strangers);
	if (record->from_hook)
		print_text(stream, "hook-gpus", record->hook_gpus);
	print_cgroups(stream, "hook-cgroup", &record->hook_made);
	print_strings(stream, "hook-note", &record->hook_notes);
	(void)fputs("end\n", stream);

	bool failed = ferror(stream);
	return fclose(stream) != 0 || failed ? -ENOMEM : 0;
}

int record_write(const struct record *record, struct error *error)
{
	CLEANUP(free_text) char *text = NULL;
	char path[PATH_SIZE];
	size_t size;

	int r = record_path(record->job.id, path);
	if (r == 0)
		r = print_record(record, &text, &size);
	if (r == 0)
		r = directory_make(RECORDS_DIR, 0755);
	if (r == 0)
		r = file_replace(path, 0644, text, size);
	return r < 0 ? error_system(error, r, "cannot write the job's record in " RECORDS_DIR) : 0;
}

void record_remove(const char *job_id)
{
	char path[PATH_SIZE];

	if (record_path(job_id, path) == 0)
		unlink(path);
}

int records_list(struct strings *ret)
{
	int r = paths_matching(ret, RECORDS_DIR "/*");

	FOR_EACH(path, ret)
		memmove(*path, path_name(*path), strlen(path_name(*path)) + 1);
	return r;
}

bool record_is_for(const struct record *record, const struct job *job)
{
	if (!text_equal(record->job.id, job->id) || record->job.uid != job->uid)
		return false;
	return job_has_begun(&record->job) ? job_is_same_run(&record->job, job) : record_is_watched(record);
}

int record_read_for(const struct job *job, struct record *ret)
{
	int r = record_read(job->id, ret);

	if (r < 0 || record_is_for(ret, job))
		return r;
	record_free(ret);
	return -ESTALE;
}

bool record_is_watched(const struct record *record)
{
	return record->watcher > 0 && process_lives(record->watcher, record->watcher_started);
}

bool record_is_ready(const struct record *record, const struct job *job)
{
	/* On v1, systemd may remove an empty cgroup that is not its own. */
	FOR_EACH(cgroup, &record->logins)
		if (cgroup->ours && !cgroup_stands(cgroup))
			return false;
	return record->stage == STAGE_READY && record_is_for(record, job) && record_is_watched(record);
}

void record_announce_login(const struct record *record)
{
	if (record->watcher > 0)
		kill(record->watcher, LOGIN_SIGNAL);
}

int record_lock(const char *job_id, struct deadline deadline, struct error *error)
{
	/* One byte of one file for each job, so that no lock file ever has to be removed. */
	off_t byte = 0;

	for (const char *c = job_id; *c; c++)
		byte = (byte * 31 + (unsigned char)*c) % INT_MAX;

	int r = directory_make(STATE_DIR, 0755);
	if (r == 0)
		r = file_lock(LOCK_FILE, byte, deadline);
	if (r == -ETIMEDOUT)
		return error_set(error, r, "another login is taking too long to prepare the job");
	return r < 0 ? error_system(error, r, "cannot lock " LOCK_FILE) : r;
}
