/* libFuzzer target: a job's file is taken whole or not at all, and what comes of it is safe to use. */
#include "fuzz.h"
#include "pbs/share.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct job_file file = {0};
	struct error error;
	struct share share;

	if (job_file_parse((const char *)data, size, &file, &error) < 0)
		return 0;
	require(job_id_is_sound(file.id) && !strchr(file.id, '/') && *file.user && file.run > 0);
	require((job_file_state(&file) == JOB_ENDING) == (job_file_stage(&file) != RUN_GOES_ON));
	if (share_of_node(&file, "n1", &share, &error) == 0)
		require(share.memory < INT64_MAX && share.cpus < INT32_MAX);
	return 0;
}
