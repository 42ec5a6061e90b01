/* libFuzzer target: /proc/PID/cgroup, a "|", then mountinfo. */
#include "cgroup/cgroup.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *text = fuzz_text(data, size);
	CLEANUP(cgroups_free) struct cgroups cgroups = {0};
	char *mountinfo = text;
	struct cgroup other;

	if (cgroups_parse(strsep(&mountinfo, "|"), &cgroups) < 0)
		return 0;
	CLEANUP(close_file) FILE *file = mountinfo ? fmemopen(mountinfo, strlen(mountinfo), "r") : NULL;
	if (!file || cgroups_resolve(&cgroups, file) < 0)
		return 0;
	FOR_EACH(cgroup, &cgroups) {
		require(*cgroup->dir && *cgroup->path == '/' && cgroups_for(&cgroups, cgroup->controllers));
		(void)cgroup_at(cgroup, &other, "%s", cgroups.items[0].path);
	}
	return 0;
}
