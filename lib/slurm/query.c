#include "slurm/query.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "base/program.h"
#include "slurm/backend.h"

static int run_query(const struct scheduler *scheduler, const char *question, const char *subject,
		     struct deadline deadline, char **ret, struct error *error)
{
	const char *const argv[] = {HELPER("slurm-query"), question, subject, NULL};
	char variable[PATH_SIZE + 16];

	(void)TEXT_FORMAT(variable, "SLURM_CONF=%s", scheduler->config);
	int r = program_run(argv, *scheduler->config ? variable : NULL, deadline, ret, error);
	if (r == 0)
		return 0;
	return error_set(error, r, "cannot ask %s: %s", text_equal(question, "source") ? "its slurmd" : "slurmctld",
			 error->text);
}

int query_pick_answer(const char *answers, const char *id, char **ret)
{
	char heading[JOB_ID_SIZE + 8];

	(void)TEXT_FORMAT(heading, "\nof %s\n", id);
	const char *part = answers ? strstr(answers, heading) : NULL;
	if (!part)
		return -ENOENT;
	const char *next = strstr(part + 1, "\nof ");
	*ret = strndup(part, next ? (size_t)(next - part) : strlen(part));
	return *ret ? 0 : -ENOMEM;
}

/* One question covers the job and its owner's others here. Those that do not fit get their turn later. */
static int extend_batch(const struct scheduler *scheduler, const struct job *job, struct deadline deadline)
{
	struct gpu_batch *batch = scheduler->batch;
	CLEANUP(free_text) char *answer = NULL;
	char subject[4096], *all;

	(void)TEXT_FORMAT(subject, "%u,%s,", job->uid, job->id);
	FOR_EACH(other, batch->jobs)
		if (other > job && other->uid == job->uid)
			(void)TEXT_APPEND(subject, "%s,", other->id);
	int r = run_query(scheduler, "gres-of", subject, deadline, &answer, &batch->failure);
	if (r < 0)
		return r;
	if (asprintf(&all, "%s%s", batch->answers ? batch->answers : "", answer) < 0)
		return error_system(&batch->failure, ENOMEM, "cannot ask slurmctld");
	free(batch->answers);
	batch->answers = all;
	return 0;
}

static int ask_in_batch(const struct scheduler *scheduler, const struct job *job, struct deadline deadline, char **ret,
			struct error *error)
{
	const struct gpu_batch *batch = scheduler->batch;

	if (query_pick_answer(batch->answers, job->id, ret) == 0)
		return 0;
	if (*batch->failure.text || extend_batch(scheduler, job, deadline) < 0)
		return error_set(error, EIO, "%s", batch->failure.text);
	int r = query_pick_answer(batch->answers, job->id, ret);
	return r < 0 ? error_set(error, r, "slurmctld does not show the job") : 0;
}

int query_ask(const struct scheduler *scheduler, const char *question, const char *subject, struct deadline deadline,
	      char **ret, struct error *error)
{
	const struct job *job = scheduler->batch ? jobs_find(scheduler->batch->jobs, subject) : NULL;

	if (job && text_equal(question, "gres"))
		return ask_in_batch(scheduler, job, deadline, ret, error);
	return run_query(scheduler, question, subject, deadline, ret, error);
}

/* What follows the keyword in the next line that begins with it, or NULL. */
static char *next_line(char **answer, const char *keyword)
{
	for (char *line; (line = text_next(answer, "\n"));)
		if (text_equal(strsep(&line, " "), keyword) && line)
			return line;
	return NULL;
}

int slurm_job_peers(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		    struct strings *ret, struct error *error)
{
	CLEANUP(free_text) char *answer = NULL;
	int r = query_ask(scheduler, "nodes", job->id, deadline, &answer, error);

	for (char *rest = answer, *names; r == 0 && (names = next_line(&rest, "node"));) {
		const char *name = strsep(&names, " "), *last = "";

		if (text_equal(name, scheduler->node))
			continue;
		for (; name; last = name, name = text_next(&names, " "))
			if (!text_equal(name, last) && strings_add(ret, name) < 0)
				return error_system(error, ENOMEM, "cannot list the job's nodes");
	}
	return r;
}

/* For an answer that is one line. */
static int ask_word(const struct scheduler *scheduler, const char *question, const char *subject,
		    struct deadline deadline, char *buffer, size_t size, struct error *error)
{
	CLEANUP(free_text) char *answer = NULL;
	int r = query_ask(scheduler, question, subject, deadline, &answer, error);

	if (r < 0)
		return r;
	char *rest = answer;
	const char *word = next_line(&rest, question);
	if (!word || text_format(buffer, size, "%s", word) < 0)
		return error_set(error, EBADMSG, "slurm-query did not tell the %s", question);
	return 0;
}

int slurm_source_job(const struct scheduler *scheduler, const struct connection *connection, struct deadline deadline,
		     char ret[JOB_ID_SIZE], struct error *error)
{
	char text[CONNECTION_TEXT_SIZE];

	return ask_word(scheduler, "source", connection_format(connection, text), deadline, ret, JOB_ID_SIZE, error);
}

static int parse_listing(char *line, struct listing *ret)
{
	const char *id = strsep(&line, " "), *alias = strsep(&line, " "), *state = strsep(&line, " ");
	const char *ends = strsep(&line, " "), *node = strsep(&line, " ");
	uint64_t seconds;

	if (!line || TEXT_COPY(ret->id, id) < 0 || TEXT_COPY(ret->alias, alias) < 0 || TEXT_COPY(ret->node, node) < 0 ||
	    text_to_number(ends, INT64_MAX, &seconds) < 0)
		return -EBADMSG;
	(void)TEXT_COPY(ret->name, line);
	ret->ends = (time_t)seconds;
	ret->state = text_equal(state, "running")     ? JOB_RUNNING
		     : text_equal(state, "suspended") ? JOB_SUSPENDED
						      : JOB_STARTING;
	return 0;
}

int query_parse_listings(char *answer, struct listings *ret)
{
	for (char *line; (line = next_line(&answer, "job"));) {
		struct listing *listing = LIST_ADD(ret);
		int r = listing ? parse_listing(line, listing) : -ENOMEM;

		if (r < 0)
			return r;
	}
	return 0;
}

int slurm_list_jobs(const struct scheduler *scheduler, struct deadline deadline, struct listings *ret,
		    struct error *error)
{
	CLEANUP(free_text) char *answer = NULL;
	char uid[16];

	(void)TEXT_FORMAT(uid, "%u", getuid());
	int r = query_ask(scheduler, "jobs", uid, deadline, &answer, error);
	if (r < 0)
		return r;
	r = query_parse_listings(answer, ret);
	return r < 0 ? error_system(error, r, "cannot read the list of your jobs") : 0;
}

int slurm_route_to_job(const struct scheduler *scheduler, const struct listing *job, struct deadline deadline,
		       struct route *ret, struct error *error)
{
	/* A step that takes nothing from the job's own, and so never waits for them. */
	const char *const words[] = {
		SRUN,
		"--jobid",
		job->id,
		"--nodelist",
		job->node,
		"--overlap",
		"--nodes=1",
		"--ntasks=1",
		"--mem=0",
		"--cpus-per-task=1",
		"--gres=none",
		"--mpi=none",
		"--chdir=/",
		"--quiet",
		"--export=NONE",
		"--cpu-bind=none",
		"--job-name=connect",
	};

	for (size_t i = 0; i < LENGTH(words); i++)
		if (strings_add(&ret->command, words[i]) < 0)
			return error_system(error, ENOMEM, "cannot run srun");
	return ask_word(scheduler, "address", job->node, deadline, ret->address, sizeof(ret->address), error);
}
