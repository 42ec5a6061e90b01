/* libFuzzer target: any text as Slurm's account of a job's GPUs. One that Slurm does not manage is never held. */
#include "fuzz.h"
#include "slurm/allocation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *text = fuzz_text(data, size);
	struct device files[] = {{.path = "/dev/nvidia4"}, {.path = "/dev/nvidia0"}, {.path = "/dev/nvidia2"}};
	struct gpu gpus[] = {
		{.files = {&files[0], 1}, .managed = true, .index = 0},
		{.files = {&files[1], 1}, .managed = true, .index = 1},
		{.files = {&files[2], 1}, .index = -1},
	};
	struct inventory inventory = {.gpus = {gpus, LENGTH(gpus)}};
	struct error error;

	(void)allocation_from_prolog(text, NULL, &inventory, &error);
	(void)allocation_from_prolog(NULL, text, &inventory, &error);
	(void)allocation_from_detail(text, &inventory, &error);
	require(!gpus[2].held);
	return 0;
}
