/* libFuzzer target: the files in which NVIDIA's driver describes a GPU and its MIG instances, with "|" between them. */
#include "fuzz.h"
#include "gpu/nvidia.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const paths[] = {
		"/proc/driver/nvidia/gpus/0000:01:00.0/information",
		"/proc/driver/nvidia/capabilities/gpu0/mig/gi1/access",
		"/proc/driver/nvidia/capabilities/gpu0/mig/gi1/ci0/access",
		"/proc/driver/nvidia-caps/mig-minors",
		"/proc/devices",
	};
	CLEANUP(free_text) char *text = fuzz_text(data, size);
	CLEANUP(inventory_free) struct inventory inventory = {0};
	char *rest = text;

	for (size_t i = 0; i < LENGTH(paths); i++) {
		const char *part = rest ? strsep(&rest, "|") : "";

		fuzz_put(paths[i], part, strlen(part));
	}
	if (nvidia_detect(fuzz_root(), &inventory) < 0)
		return 0;
	FOR_EACH(gpu, &inventory.gpus)
		require(gpu->files.count == (gpu->mig ? 3 : 1) && !device_is_control(gpu->files.items));
	return 0;
}
