/*
 * libFuzzer target: slurm.conf, a line "--", then gres.conf, which serves as cgroup.conf too.
 * Whatever they say, a job with no GPU opens none.
 */
#include "fuzz.h"
#include "gpu/access.h"
#include "slurm/site.h"

static void put_gpus(void)
{
	static const char first[] = "Model: NVIDIA A100\nDevice Minor: 1\n",
			  second[] = "Model: Tesla T4\nDevice Minor: 0\n";
	static bool done;

	if (done)
		return;
	fuzz_put("/proc/driver/nvidia/gpus/0000:01:00.0/information", first, strlen(first));
	fuzz_put("/proc/driver/nvidia/gpus/0000:02:00.0/information", second, strlen(second));
	done = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *text = fuzz_text(data, size);
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(rules_free) struct rules rules = {0};
	const char *divide = strstr(text, "\n--\n"), *gres_conf = divide ? divide + strlen("\n--\n") : "";
	struct scheduler scheduler;
	struct error error;
	struct site site;

	/* A path must not lead out of the scratch directory. */
	if (strstr(text, "..") || strstr(text, ".\\"))
		return 0;
	put_gpus();
	fuzz_put("/etc/slurm/slurm.conf", text, divide ? (size_t)(divide - text) : strlen(text));
	fuzz_put("/etc/slurm/gres.conf", gres_conf, strlen(gres_conf));
	fuzz_put("/etc/slurm/cgroup.conf", gres_conf, strlen(gres_conf));
	if (scheduler_open(&scheduler, &(struct scheduler_options){fuzz_root(), "n1", .config = ""}, &error) < 0)
		return 0;
	(void)site_read(&scheduler, &site, &error);
	if (scheduler_inventory(&scheduler, &inventory, &error) < 0 || gpus_rules(&inventory, &rules, &error) < 0)
		return 0;

	FOR_EACH(gpu, &inventory.gpus) {
		require(gpu->files.count > 0 && (gpu->index < 0 || !*inventory.doubt.text));
		FOR_EACH(file, &gpu->files)
			if (gpu->managed && file->major == NVIDIA_MAJOR && file->minor <= NVIDIA_LAST_GPU_MINOR)
				require(!rules_match(&rules, false, file->major, file->minor)->open);
	}
	return 0;
}
