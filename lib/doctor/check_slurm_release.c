/* Whether the installed Slurm fits the node's cgroups, and our libslurm helper fits that Slurm. No program is run. */
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "doctor/remedy.h"
#include "doctor/slurm_view.h"
#include "slurm/daemon.h"

#define SONAME "libslurm.so."
#define PROGRAM_MAX (64 << 20)

/* The directory of the plugins that slurmd loads. libslurm is in the one above. */
static bool find_plugin_dir(const struct slurm_view *view, char ret[PATH_SIZE])
{
	const struct doctor *doctor = view->doctor;
	const char *configured = view->values[KEY_PLUGIN_DIR].text;
	char named[PATH_SIZE], own[PATH_SIZE];
	struct slurmd slurmd = {0};

	(void)TEXT_FORMAT(named, "%.*s/proctrack_cgroup.so", (int)strcspn(configured, ":"), configured);
	if (doctor->live && slurmd_find(doctor->scheduler.node, &slurmd) == 0) {
		path_to_parent(slurmd.program);
		path_to_parent(slurmd.program);
	}
	(void)TEXT_FORMAT(own, "%s/lib*/slurm/proctrack_cgroup.so", *slurmd.program ? slurmd.program : "/usr");
	if (!doctor_find(doctor,
			 (const char *[]){named, own, "/usr/lib/*/slurm*/proctrack_cgroup.so",
					  "/usr/local/lib*/slurm/proctrack_cgroup.so",
					  "/opt/slurm/lib*/slurm/proctrack_cgroup.so", NULL},
			 ret))
		return false;
	path_to_parent(ret);
	return true;
}

static void check_cgroup_plugin(const struct slurm_view *view, const char *plugin_dir)
{
	struct doctor *doctor = view->doctor;
	const char *asked = view->values[KEY_CGROUP_PLUGIN].text;
	const bool is_v2 = doctor->cgroup_mode == CGROUP_V2;
	char path[PATH_SIZE];

	if (text_equal(asked, "disabled") ||
	    (doctor->cgroup_mode != CGROUP_UNKNOWN && text_equal(asked, is_v2 ? "cgroup/v1" : "cgroup/v2")))
		fix_by_configuring(view,
				   finding_add(&doctor->findings, LEVEL_FAULT, "slurm.cgroup-plugin",
					       "With CgroupPlugin=%s, Slurm cannot use this node's cgroups.", asked),
				   KEY_CGROUP_PLUGIN, "autodetect");

	if (!is_v2 || !plugin_dir || TEXT_FORMAT(path, "%s/cgroup_v2.so", plugin_dir) < 0 || file_exists(path))
		return;
	struct finding *finding = finding_add(&doctor->findings, LEVEL_FAULT, "slurm.cgroup-version",
					      "The node runs cgroup v2, for which this Slurm has no plugin, so it "
					      "confines nothing.");

	finding_at(finding, path, 0);
	finding_advise(finding, "Best install Slurm 22.05 or later, built with the dbus and kernel headers.");
	fix_by_booting_cgroup_v1(doctor, finding);
}

/* The N of the libslurm.so.N that a name or a program's bytes hold, or 0. It goes up with each major release. */
static uint64_t library_number(const char *bytes, size_t size)
{
	const char *name = memmem(bytes, size, SONAME, strlen(SONAME)), *digits = name ? name + strlen(SONAME) : "";
	uint64_t number;

	return text_take_number(&digits, UINT16_MAX, &number) == 0 ? number : 0;
}

/* An upgrade may leave the old library behind, but it is of no use without its plugins. */
static uint64_t newest_library(const char *plugin_dir)
{
	CLEANUP(strings_free) struct strings paths = {0};
	uint64_t newest = 0;

	(void)paths_matching(&paths, "%s/../" SONAME "*", plugin_dir);
	FOR_EACH(path, &paths) {
		uint64_t number = library_number(*path, strlen(*path));

		newest = number > newest ? number : newest;
	}
	return newest;
}

static void check_helper(const struct slurm_view *view, const char *plugin_dir)
{
	struct doctor *doctor = view->doctor;
	const char *path = ON_NODE(doctor, HELPER_DIR "/slurm-query");
	const bool is_needed = view->has_gpus && !view->site.constrains_devices && !view->hook_is_complete;
	CLEANUP(free_text) char *program = NULL;
	ssize_t size = file_read(path, PROGRAM_MAX, &program);
	const uint64_t linked = size > 0 ? library_number(program, (size_t)size) : 0;
	const uint64_t installed = plugin_dir ? newest_library(plugin_dir) : 0;
	struct finding *finding;

	if (size < 0 && is_needed && file_exists(ON_NODE(doctor, HELPER_DIR)))
		finding = finding_add(&doctor->findings, LEVEL_FAULT, "slurm.helper-missing",
				      "Slurm does not filter devices here, so only this helper can learn a job's GPUs. "
				      "Without it, logins open none.");
	else if (linked && installed && linked != installed)
		finding = finding_add(&doctor->findings, is_needed ? LEVEL_FAULT : LEVEL_WARNING, "slurm.helper-stale",
				      "This helper was built for " SONAME "%u, but Slurm now has " SONAME "%u. %s",
				      (unsigned)linked, (unsigned)installed,
				      is_needed ? "Logins open no GPU."
						: "Logins are still confined, but what needs an answer from Slurm goes "
						  "without, such as finding the job that a connection comes from.");
	else
		return;
	finding_at(finding, path, 0);
	fix_by_reinstalling(doctor, finding, PACKAGE_SLURM_HELPER);
}

void check_slurm_release(struct slurm_view *view)
{
	char dir[PATH_SIZE];
	const char *plugin_dir = find_plugin_dir(view, dir) ? dir : NULL;

	if (!plugin_dir)
		findings_skip(&view->doctor->findings, "Slurm's release (its plugins are not in the usual places)");
	check_cgroup_plugin(view, plugin_dir);
	if (view->doctor->adopter == ADOPTER_OURS)
		check_helper(view, plugin_dir);
}
