/* Whether the kernel can filter devices, and how fast it moves a process. */
#include <string.h>

#include "base/cleanup.h"
#include "cgroup/filter.h"
#include "doctor/remedy.h"

#define MOUNTINFO_MAX (16 << 20)
#define FAVORDYNMODS_SINCE 6 /* Linux 6.0 */

static bool check_hierarchy(struct doctor *doctor, const char *controller, const char *use)
{
	char dir[PATH_SIZE], tasks[PATH_SIZE];

	(void)TEXT_FORMAT(dir, "%s/sys/fs/cgroup/%s", doctor->options.root, controller);
	(void)TEXT_FORMAT(tasks, "%s/tasks", dir);
	if (file_exists(tasks))
		return true;
	struct finding *finding =
		finding_add(&doctor->findings, LEVEL_FAULT, "cgroup.controller",
			    "The %s controller of cgroup v1 is not mounted, so nothing can %s.", controller, use);

	finding_at(finding, dir, 0);
	finding_advise(finding, "If the kernel refuses, look for cgroup_disable or cgroup_no_v1 in /proc/cmdline.");
	fix_run(finding, "mkdir -p %s && mount -t cgroup -o %s cgroup %s", QUOTED(dir), controller, QUOTED(dir));
	return false;
}

static bool check_bpf(struct doctor *doctor)
{
	int r = doctor_may_look(doctor, "whether the kernel takes an eBPF device filter") ? filter_try_load() : 0;

	if (r == 0)
		return true;
	struct finding *finding =
		finding_add(&doctor->findings, LEVEL_FAULT, "cgroup.bpf",
			    "The kernel refuses an eBPF device filter (%s), so no GPU can be closed.", strerror(-r));

	finding_advise(finding, "A container needs CAP_SYS_ADMIN and the bpf system call, and a kernel needs "
				"CONFIG_CGROUP_BPF.");
	fix_by_booting_cgroup_v1(doctor, finding);
	return false;
}

static void check_favordynmods(struct doctor *doctor)
{
	CLEANUP(free_text) char *mounts = NULL;
	char release[128];
	const char *digits = release;
	uint64_t major;

	if (attribute_read(ON_NODE(doctor, "/proc/sys/kernel"), "osrelease", release, sizeof(release)) < 0 ||
	    text_take_number(&digits, UINT16_MAX, &major) < 0 || major < FAVORDYNMODS_SINCE ||
	    file_read(ON_NODE(doctor, "/proc/self/mountinfo"), MOUNTINFO_MAX, &mounts) < 0 ||
	    strstr(mounts, "favordynmods"))
		return;
	struct finding *finding = finding_add(&doctor->findings, LEVEL_OK, "cgroup.favordynmods",
					      "With favordynmods, a login would not wait some milliseconds for the "
					      "kernel to move it. Each fork and exit would cost a little more.");

	finding_advise(finding, "It lasts until the next boot.");
	fix_run(finding, "mount -o remount,favordynmods %s", QUOTED(ON_NODE(doctor, "/sys/fs/cgroup")));
}

void check_cgroup(struct doctor *doctor)
{
	const char *top = ON_NODE(doctor, "/sys/fs/cgroup");
	struct finding *finding;

	if (doctor->cgroup_mode == CGROUP_V2) {
		if (check_bpf(doctor))
			finding_add(&doctor->findings, LEVEL_OK, "cgroup.mode", "The node runs cgroup v2.");
		check_favordynmods(doctor);
	} else if (doctor->cgroup_mode == CGROUP_V1) {
		bool has_devices = check_hierarchy(doctor, "devices", "close a GPU");

		if (check_hierarchy(doctor, "freezer", "keep track of a job's processes") && has_devices)
			finding_add(&doctor->findings, LEVEL_OK, "cgroup.mode",
				    "The node runs cgroup v1, with the devices controller.");
	} else if (doctor->live || file_exists(top)) {
		finding = finding_add(&doctor->findings, LEVEL_FAULT, "cgroup.unmounted",
				      "No cgroup file system is mounted here, so nothing can be confined.");
		finding_at(finding, top, 0);
		fix_run(finding, "mount -t cgroup2 cgroup2 %s", QUOTED(top));
	} else {
		findings_skip(&doctor->findings, "the kernel's cgroups (needs a running node)");
	}
}
