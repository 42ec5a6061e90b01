/*
 * find-source UID NODE SLURM_CONF MILLISECONDS CONNECTION: prints the id of the job that a connection from another
 * node comes from, or nothing. A failure is one line, after a line for each job that it may come from.
 */
#include <errno.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "base/program.h"
#include "login/peers.h"
#include "login/source.h"

static int find(const struct scheduler_options *options, uid_t uid, const struct connection *connection,
		struct deadline deadline, char ret[JOB_ID_SIZE], struct error *error)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};
	CLEANUP(strings_free) struct strings candidates = {0};
	struct scheduler scheduler;

	int r = scheduler_open(&scheduler, options, error);
	if (r == 0)
		r = scheduler_find_jobs(&scheduler, uid, deadline, &jobs, error);
	FOR_EACH(job, &jobs) {
		if (r < 0 || job->state != JOB_RUNNING)
			continue;
		r = peers_include(&scheduler, job, connection->client.text, deadline, error);
		if (r > 0 && strings_add(&candidates, job->id) < 0)
			r = error_system(error, ENOMEM, "cannot list the jobs");
	}
	/* A machine that is in none of the jobs, such as a login node, is sent nothing. */
	if (r < 0 || candidates.count == 0)
		return r;
	if (candidates.count == 1)
		return text_format(ret, JOB_ID_SIZE, "%s", candidates.items[0]);

	FOR_EACH(candidate, &candidates)
		printf(SOURCE_CANDIDATE "%s\n", *candidate);
	return scheduler_source_job(&scheduler, connection, deadline, ret, error);
}

int main(int argc, char *argv[])
{
	struct connection connection;
	uint64_t uid, milliseconds;
	char id[JOB_ID_SIZE] = "";
	struct error error;

	program_close_inherited();
	if (argc != 6 || text_to_number(argv[1], UINT32_MAX, &uid) < 0 ||
	    text_to_number(argv[4], INT_MAX, &milliseconds) < 0 || connection_parse(argv[5], &connection) < 0) {
		puts("find-source is a part of pam_gpu_adopt, and not for use by hand");
		return 2;
	}
	const struct scheduler_options options = {SYSTEM_ROOT, .node = argv[2], .config = argv[3]};
	int r = find(&options, (uid_t)uid, &connection, deadline_in((int)milliseconds), id, &error);
	puts(r < 0 ? error.text : id);
	return r < 0;
}
