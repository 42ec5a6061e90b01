/*
 * slurm-query QUESTION SUBJECT: puts one question to Slurm's daemons. It alone links libslurm, which exits on a
 * slurm.conf that it dislikes and changes its ABI with every release. Of what users write it prints only a job's
 * name, escaped, and only in the answer to "jobs".
 */
#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdio.h>
#include <string.h>

#include "base/connection.h"
#include "base/list.h"
#include "base/text.h"

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define JOB_KEY(id) ((slurm_step_id_t){.job_id = (id), .step_id = NO_VAL, .step_het_comp = NO_VAL})
#define JOB_ID(job) ((job)->step_id.job_id)
#define KEY_ID(key) ((key).job_id)
typedef slurm_step_id_t job_key;
#else
#define JOB_KEY(id) (id)
#define JOB_ID(job) ((job)->job_id)
#define KEY_ID(key) (key)
typedef uint32_t job_key;
#endif

/* Each question returns 0 or an error number of Slurm's. The program's end frees the answers. */

static int to_id(const char *text, uint32_t *ret)
{
	uint64_t number = 0;
	int r = text_to_number(text, UINT32_MAX, &number);

	*ret = (uint32_t)number;
	return -r;
}

static const slurm_job_info_t *load_job(const char *subject)
{
	job_info_msg_t *answer;
	uint32_t id;

	errno = to_id(subject, &id);
	if (errno || slurm_load_job(&answer, JOB_KEY(id), SHOW_DETAIL | SHOW_ALL) != SLURM_SUCCESS)
		return NULL;
	/* The first job of an array or a heterogeneous job comes with all its siblings. */
	for (const slurm_job_info_t *job = answer->job_array; job < answer->job_array + answer->record_count; job++)
		if (JOB_ID(job) == id && job->nodes)
			return job;
	errno = ESLURM_INVALID_JOB_ID;
	return NULL;
}

static int failure(void)
{
	return errno ? errno : SLURM_ERROR;
}

static void print_gres(const slurm_job_info_t *job)
{
	printf("job %u %s\n", job->user_id, job->nodes);
	for (uint32_t i = 0; i < job->gres_detail_cnt; i++)
		printf("gres %s\n", job->gres_detail_str[i] ? job->gres_detail_str[i] : "");
}

/* "job UID NODELIST", then "gres DETAIL" for each node. */
static int tell_gres(char *subject)
{
	const slurm_job_info_t *job = load_job(subject);

	if (!job)
		return failure();
	print_gres(job);
	return 0;
}

/* "of JOB" and then the same, for those jobs of "UID,JOB,JOB," that run. It costs slurmctld one request. */
static int tell_gres_of(char *subject)
{
	const char *ids = subject;
	job_info_msg_t *answer;
	uint64_t uid;

	if (text_take_number(&ids, UINT32_MAX, &uid) < 0)
		return EINVAL;
	if (slurm_load_job_user(&answer, (uint32_t)uid, SHOW_DETAIL | SHOW_ALL) != SLURM_SUCCESS)
		return failure();
	for (const slurm_job_info_t *job = answer->job_array; job < answer->job_array + answer->record_count; job++) {
		char id[16];

		(void)TEXT_FORMAT(id, ",%u,", JOB_ID(job));
		if (!job->nodes || !strstr(ids, id))
			continue;
		printf("\nof %u\n", JOB_ID(job));
		print_gres(job);
	}
	return 0;
}

/* "node NAME HOSTNAME ADDRESS" for each node of a job that has several. */
static int tell_nodes(char *subject)
{
	const slurm_job_info_t *job = load_job(subject);
	node_info_msg_t *nodes;

	if (job && job->num_nodes <= 1)
		return 0;
	if (!job || slurm_load_node(0, &nodes, SHOW_ALL) != SLURM_SUCCESS)
		return failure();
	for (const int32_t *range = job->node_inx; range && range[0] >= 0; range += 2) {
		for (int32_t i = range[0]; i <= range[1] && (uint32_t)i < nodes->record_count; i++) {
			const node_info_t *node = &nodes->node_array[i];

			if (node->name)
				printf("node %s %s %s\n", node->name, node->node_hostname ? node->node_hostname : "",
				       node->node_addr ? node->node_addr : "");
		}
	}
	return 0;
}

/* "address ADDRESS" of a node. */
static int tell_address(char *subject)
{
	node_info_msg_t *nodes;

	if (slurm_load_node_single(&nodes, subject, SHOW_ALL) != SLURM_SUCCESS)
		return failure();
	printf("address %s\n",
	       nodes->record_count > 0 && nodes->node_array->node_addr ? nodes->node_array->node_addr : subject);
	return 0;
}

/* "source JOB" for a connection, by the word of the slurmd that it comes from. */
static int tell_source(char *subject)
{
	struct connection connection;
	char node[256];
	job_key key = JOB_KEY(0);

	if (connection_parse(subject, &connection) < 0)
		return EINVAL;
	network_callerid_msg_t request = {
		.port_src = connection.client.port, .port_dst = connection.server.port, .af = connection.family};
	memcpy(request.ip_src, connection.client.address, sizeof(request.ip_src));
	memcpy(request.ip_dst, connection.server.address, sizeof(request.ip_dst));
	if (slurm_network_callerid(request, &key, node, (int)sizeof(node)) != SLURM_SUCCESS)
		return failure();
	printf("source %u\n", KEY_ID(key));
	return 0;
}

static const char *state_word(uint32_t state)
{
	switch (state & JOB_STATE_BASE) {
	case JOB_PENDING:
		return "pending";
	case JOB_RUNNING:
		return state & JOB_CONFIGURING ? "pending" : "running";
	case JOB_SUSPENDED:
		return "suspended";
	default:
		return NULL;
	}
}

/* "job ID ALIAS STATE END NODE NAME" for each job of a uid that has not ended. A field may be empty. */
static int tell_jobs(char *subject)
{
	job_info_msg_t *answer;
	uint32_t uid;

	errno = to_id(subject, &uid);
	if (errno || slurm_load_job_user(&answer, uid, SHOW_ALL) != SLURM_SUCCESS)
		return failure();
	for (const slurm_job_info_t *job = answer->job_array; job < answer->job_array + answer->record_count; job++) {
		const char *state = state_word(job->job_state);
		char alias[32] = "", name[1024];

		if (!state)
			continue;
		if (job->array_task_id != NO_VAL)
			(void)TEXT_FORMAT(alias, "%u_%u", job->array_job_id, job->array_task_id);
		else if (job->het_job_id)
			(void)TEXT_FORMAT(alias, "%u+%u", job->het_job_id, job->het_job_offset);
		bool has_end = text_equal(state, "running") && job->time_limit != INFINITE;
		printf("job %u %s %s %lld %s %s\n", JOB_ID(job), alias, state, has_end ? (long long)job->end_time : 0,
		       job->batch_host ? job->batch_host : "", TEXT_ESCAPE(name, job->name ? job->name : ""));
	}
	return 0;
}

int main(int argc, char *argv[])
{
	static const struct {
		const char *name;
		int (*tell)(char *subject);
	} questions[] = {
		{"gres", tell_gres},       {"gres-of", tell_gres_of}, {"nodes", tell_nodes},
		{"address", tell_address}, {"source", tell_source},   {"jobs", tell_jobs},
	};

	for (size_t i = 0; argc == 3 && i < LENGTH(questions); i++) {
		if (!text_equal(argv[1], questions[i].name))
			continue;
		/* libslurm's remarks share the pipe, and must not land within a line. */
		setlinebuf(stdout);
		slurm_init(NULL);
		int code = questions[i].tell(argv[2]);
		if (code)
			puts(slurm_strerror(code));
		return code != 0;
	}
	puts("slurm-query is a part of pam_gpu_adopt, and not for use by hand");
	return 2;
}
