/*
 * slurm-query JOB: asks slurmctld for a job's owner, nodes and resources on each. It alone links libslurm, which
 * exits on a slurm.conf that it dislikes and changes its ABI with every release. It prints no text that a user wrote.
 */
#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdio.h>

#include "base/text.h"

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define JOB_KEY(id) ((slurm_step_id_t){.job_id = (id), .step_id = NO_VAL, .step_het_comp = NO_VAL})
#define JOB_ID(job) ((job)->step_id.job_id)
#else
#define JOB_KEY(id) (id)
#define JOB_ID(job) ((job)->job_id)
#endif

int main(int argc, char *argv[])
{
	job_info_msg_t *answer;
	uint64_t number;

	if (argc != 2 || text_to_number(argv[1], UINT32_MAX, &number) < 0) {
		puts("slurm-query is a part of pam_gpu_adopt, and not for use by hand");
		return 2;
	}
	const uint32_t id = (uint32_t)number;
	slurm_init(NULL);
	if (slurm_load_job(&answer, JOB_KEY(id), SHOW_DETAIL | SHOW_ALL) != SLURM_SUCCESS) {
		puts(slurm_strerror(errno));
		return 1;
	}

	/* The first job of an array or a heterogeneous job comes with all its siblings. */
	for (const slurm_job_info_t *job = answer->job_array; job < answer->job_array + answer->record_count; job++) {
		if (JOB_ID(job) != id || !job->nodes)
			continue;
		printf("job %u %s\n", job->user_id, job->nodes);
		for (uint32_t i = 0; i < job->gres_detail_cnt; i++)
			printf("gres %s\n", job->gres_detail_str[i] ? job->gres_detail_str[i] : "");
	}
	slurm_free_job_info_msg(answer);
	return 0;
}
