/* libFuzzer target: the same text as pbs.conf, qstat's output, a path template, a devices.list and a job's .env. */
#include "fuzz.h"
#include "pbs/conf.h"
#include "pbs/gpus.h"
#include "pbs/jobfile.h"
#include "pbs/layout.h"
#include "pbs/server.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *qstat = fuzz_text(data, size), *list = strdup(qstat), *environment = strdup(qstat);
	CLEANUP(listings_free) struct listings listings = {0};
	CLEANUP(strings_free) struct strings paths = {0};
	struct device file = {"/dev/nvidia1", false, NVIDIA_MAJOR, 1};
	struct gpu gpu = {.files = {&file, 1}, .uuid = "GPU-1", .managed = true};
	struct inventory inventory = {.gpus = {&gpu, 1}};
	struct pbs_conf conf;
	struct error error;

	fuzz_put(PBS_CONF, data, size);
	if (pbs_conf_read(fuzz_root(), &conf, &error) == 0)
		require(*conf.home == '/');

	(void)layout_paths(qstat, "12[3].srv", &paths, &error);
	FOR_EACH(path, &paths)
		require(strstr(*path, "12") && !strstr(*path, ".."));

	require(listings_parse(qstat, &listings) == 0);
	FOR_EACH(listing, &listings)
		require(job_id_is_sound(listing->id) && !strchr(listing->name, '\033'));

	gpus_hold_listed(list, &inventory);
	require(!gpu.held || memmem(data, size, "195:", 4));
	(void)gpus_hold_named(environment, &inventory, &error);
	return 0;
}
