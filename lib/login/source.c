#include "login/source.h"

#include "base/cleanup.h"
#include "base/paths.h"
#include "base/program.h"
#include "cgroup/tree.h"

/* The rest of a login's time is for preparing the job that the next rule chooses. */
#define SOURCE_MILLISECONDS 2400
#define RESERVE_MILLISECONDS 1200
#define HELPER_START_MILLISECONDS 200

static bool holds_socket(const struct scheduler *scheduler, const struct job *job, uint64_t inode,
			 struct deadline deadline)
{
	CLEANUP(job_cgroups_free) struct job_cgroups cgroups = {0};
	CLEANUP(pids_free) struct pids pids = {0};
	struct error unused;

	(void)scheduler_job_cgroups(scheduler, job, &cgroups, &unused);
	const struct cgroup *cgroup = cgroups_for_tracking(&cgroups.job);
	if (cgroup)
		(void)cgroup_processes(cgroup, &pids);
	FOR_EACH(pid, &pids)
		if (process_holds_socket(*pid, inode, deadline))
			return true;
	return false;
}

static bool is_known_stranger(const struct job *job, const char *address)
{
	CLEANUP(record_free) struct record record = {0};

	return record_read_for(job, &record) == 0 && record.knows_peers &&
	       (record.peers.count == 0 || strings_contain(&record.strangers, address));
}

/* It needs the resolver and libslurm, neither of which keeps to a deadline. */
static const struct job *ask_helper(struct login *login, const struct jobs *jobs, struct deadline deadline,
				    struct jobs *ret_candidates)
{
	const struct scheduler_options *options = &login->scheduler.options;
	CLEANUP(free_text) char *output = NULL;
	char connection[CONNECTION_TEXT_SIZE], uid[16], milliseconds[16];
	struct error error;

	(void)TEXT_FORMAT(uid, "%u", login->account->pw_uid);
	(void)TEXT_FORMAT(milliseconds, "%d", deadline_left(deadline_before(deadline, HELPER_START_MILLISECONDS)));
	const char *const argv[] = {
		HELPER("find-source"),
		uid,
		options->node,
		options->config,
		milliseconds,
		connection_format(login->connection, connection),
		NULL,
	};
	int r = program_run(argv, NULL, deadline, &output, &error);
	if (r < 0)
		(void)TEXT_FORMAT(login->notice, "Cannot tell which job this connection comes from: %s", error.text);
	for (char *rest = output, *line; rest && (line = text_next(&rest, "\n"));) {
		const char *candidate = text_after(line, SOURCE_CANDIDATE);
		const struct job *job = jobs_find(jobs, candidate ? candidate : line);

		if (!job || job->state != JOB_RUNNING)
			continue;
		if (candidate)
			(void)jobs_add(ret_candidates, job);
		else if (r == 0)
			return job;
	}
	return NULL;
}

const struct job *source_job(struct login *login, const struct jobs *jobs, struct jobs *ret_candidates)
{
	const struct deadline deadline =
		deadline_within(deadline_before(login->deadline, RESERVE_MILLISECONDS), SOURCE_MILLISECONDS);
	uint64_t inode = 0;

	if (!login->connection)
		return NULL;
	const bool is_local = connection_find_socket(login->connection, true, &inode) == 0;
	FOR_EACH(job, jobs) {
		if (job->state != JOB_RUNNING)
			continue;
		if (is_local && holds_socket(&login->scheduler, job, inode, deadline))
			return job;
		if (!is_local && !is_known_stranger(job, login->connection->client.text))
			return ask_helper(login, jobs, deadline, ret_candidates);
	}
	return NULL;
}
