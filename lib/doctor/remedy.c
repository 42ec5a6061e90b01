#include "doctor/remedy.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "doctor/setting.h"

#define V1_ARGUMENT "systemd.unified_cgroup_hierarchy=0"

static void run_ourselves(const struct doctor *doctor, struct finding *finding, const char *command)
{
	bool is_sshd = text_equal(doctor->service, "sshd");

	fix_run(finding, "gpu-adopt %s%s%s%s%s", command, doctor->live ? "" : " --root ",
		doctor->live ? "" : QUOTED(doctor->options.root), is_sshd ? "" : " --service ",
		is_sshd ? "" : QUOTED(doctor->service));
}

void fix_by_enabling(struct doctor *doctor, struct finding *finding)
{
	doctor->wants_enable = true;
	run_ourselves(doctor, finding, "enable");
}

void fix_by_disabling(const struct doctor *doctor, struct finding *finding)
{
	run_ourselves(doctor, finding, "disable");
}

void fix_by_enforcing(struct doctor *doctor, struct finding *finding)
{
	if (!doctor->settings.enforce)
		fix_by_unsetting(doctor, finding, "enforce");
	fix_by_enabling(doctor, finding);
}

void fix_by_unsetting(const struct doctor *doctor, struct finding *finding, const char *key)
{
	CLEANUP(assignments_free) struct assignments assignments = {0};
	const char *done = "";
	bool has_place = *finding->file;

	assignments_read(doctor, &assignments);
	FOR_EACH(assignment, &assignments) {
		if (!text_equal_nocase(assignment->key, key))
			continue;
		if (!has_place)
			finding_at(finding, assignment->file, assignment->line);
		if (text_equal(assignment->file, done))
			continue;
		done = assignment->file;
		if (assignment->is_argument)
			fix_with_sed(finding, done, "/pam_gpu_adopt/s/\\s%s=\\S*//Ig", key);
		else
			fix_with_sed(finding, done, "s/^[^#=]*\\b%s\\s*=/#&/I", key);
	}
}

void fix_on_node(const struct doctor *doctor, struct finding *finding, const char *command)
{
	if (doctor->live)
		fix_run(finding, "%s", command);
	else
		fix_run(finding, "chroot %s %s", QUOTED(doctor->options.root), command);
}

void fix_by_reinstalling(const struct doctor *doctor, struct finding *finding, enum package package)
{
	const bool is_helper = package == PACKAGE_SLURM_HELPER;
	char found[PATH_SIZE];

	if (doctor_find(doctor, (const char *[]){"/var/lib/dpkg/info/libpam-gpu-adopt*.list", NULL}, found)) {
		fix_on_node(doctor, finding,
			    is_helper ? "apt-get install --reinstall gpu-adopt-slurm-query"
				      : "apt-get install --reinstall libpam-gpu-adopt");
	} else if (file_exists(ON_NODE(doctor, "/usr/share/licenses/pam_gpu_adopt"))) {
		fix_on_node(doctor, finding,
			    is_helper ? "dnf install --best pam_gpu_adopt-slurm-query" : "dnf reinstall pam_gpu_adopt");
	} else {
		finding_advise(finding, "Run the fix in pam_gpu_adopt's source directory.");
		fix_run(finding, "meson setup --wipe b && %s%s%smeson install -C b",
			doctor->live ? "" : "DESTDIR=", doctor->live ? "" : QUOTED(doctor->options.root),
			doctor->live ? "" : " ");
		return;
	}
	if (is_helper)
		finding_advise(finding, "The package must be one built against this Slurm, as by scripts/package.");
}

void fix_by_booting_cgroup_v1(const struct doctor *doctor, struct finding *finding)
{
	if (file_exists(ON_NODE(doctor, "/etc/debian_version"))) {
		fix_by_appending(finding, ON_NODE(doctor, "/etc/default/grub"),
				 "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX " V1_ARGUMENT "\"");
		fix_on_node(doctor, finding, "update-grub");
	} else {
		fix_on_node(doctor, finding, "grubby --update-kernel=ALL --args=" V1_ARGUMENT);
	}
	finding_advise(finding, "Otherwise the fix and a reboot put the node on cgroup v1, up to systemd 255.");
}
