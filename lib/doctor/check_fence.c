/* Whether what users run outside their jobs is fenced: systemd's drop-in, the running slices, cron and at. */
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "cgroup/tree.h"
#include "doctor/pam_plan.h"
#include "doctor/remedy.h"
#include "login/fence.h"
#include "systemd/slice.h"

#define DROP_IN "/user-runtime-dir@.service.d/gpu-adopt.conf"
#define WAY_OUT "users open every GPU through `systemd-run --user` or su"

static void check_drop_in(struct doctor *doctor)
{
	const char *ours = ON_NODE(doctor, UNIT_DIR DROP_IN), *sites = ON_NODE(doctor, "/etc/systemd/system" DROP_IN);
	CLEANUP(free_text) char *text = NULL;
	struct finding *finding;

	if (file_exists(sites) && (file_read(sites, PAM_FILE_MAX, &text) < 0 || !strstr(text, "fence-user"))) {
		finding = finding_add(&doctor->findings, LEVEL_WARNING, "systemd.drop-in",
				      "This file hides the drop-in that puts up the fence, so " WAY_OUT ".");
		finding_at(finding, sites, 0);
		fix_run(finding, "mv %s %s.off", QUOTED(sites), QUOTED(sites));
	} else if (!file_exists(ours) && !file_exists(sites) && file_exists(ON_NODE(doctor, HELPER_DIR))) {
		finding = finding_add(&doctor->findings, LEVEL_WARNING, "systemd.drop-in",
				      "The drop-in that puts up the fence is missing, so " WAY_OUT ".");
		finding_at(finding, ours, 0);
		fix_by_reinstalling(doctor, finding, PACKAGE_MODULE);
	} else if (doctor->live && !slice_has_drop_in()) {
		finding = finding_add(&doctor->findings, LEVEL_WARNING, "systemd.reload",
				      "systemd has not read the drop-in that puts up the fence, so " WAY_OUT ".");
		finding_at(finding, ours, 0);
	} else {
		return;
	}
	if (doctor->live)
		fix_run(finding, "systemctl daemon-reload");
}

/* systemd can leave the cgroup of a stopped slice behind. */
static bool is_in_use(uid_t uid)
{
	CLEANUP(cgroups_free) struct cgroups slice = {0};
	CLEANUP(pids_free) struct pids pids = {0};
	struct error unused;

	return slice_cgroups(uid, &slice, &unused) == 0 && cgroup_processes(slice_tracker(&slice), &pids) == 0 &&
	       pids.count > 0;
}

static void check_slices(struct doctor *doctor)
{
	CLEANUP(uids_free) struct uids uids = {0};
	char open[256] = "";
	struct error error;

	if (!doctor_may_look(doctor, "the fence on running user slices"))
		return;
	if (fence_users(&uids, &error) < 0)
		findings_skip(&doctor->findings, "the fence on running user slices (%s)", error.text);
	FOR_EACH(uid, &uids)
		if (fence_is_missing(*uid, &doctor->settings) && is_in_use(*uid))
			(void)TEXT_APPEND(open, "%suser-%u.slice", *open ? ", " : "", *uid);
	if (*open)
		fix_by_enabling(doctor, finding_add(&doctor->findings, LEVEL_WARNING, "systemd.slice-open",
						    "What runs in %s is outside any job, and opens every GPU.", open));
}

static void check_timers(struct doctor *doctor)
{
	static const char *const services[] = {PAM_TIMER_SERVICES};

	for (size_t i = 0; i < LENGTH(services); i++) {
		CLEANUP(pam_plan_free) struct pam_plan plan = {0};
		char path[PATH_SIZE];
		struct error error;

		(void)TEXT_FORMAT(path, "%s" PAM_SITE_DIR "/%s", doctor->options.root, services[i]);
		if (pam_plan_fence(&plan, doctor->options.root, services[i], true, &error) < 0) {
			finding_add_error(&doctor->findings, LEVEL_WARNING, "systemd.cron", &error, path);
		} else if (plan.count > 0) {
			struct finding *finding = finding_add(
				&doctor->findings, LEVEL_WARNING, "systemd.cron",
				"This stack lacks the fence's line at its top, so what %s runs for users may "
				"open every GPU.",
				services[i]);

			finding_at(finding, plan.items->original, 0);
			fix_by_enabling(doctor, finding);
		}
	}
}

void check_fence(struct doctor *doctor)
{
	const bool has_systemd = file_exists(doctor->live ? SYSTEMD_MARK : ON_NODE(doctor, UNIT_DIR));
	const size_t before = doctor->findings.count;

	if (doctor->adopter != ADOPTER_OURS)
		return;
	if (!doctor->settings.fence) {
		struct finding *finding = finding_add(&doctor->findings, LEVEL_WARNING, "systemd.fence-off",
						      "fence is no, so " WAY_OUT ", and through cron and at.");

		fix_by_unsetting(doctor, finding, "fence");
		fix_by_enabling(doctor, finding);
		return;
	}
	check_timers(doctor);
	if (!has_systemd)
		return;
	check_drop_in(doctor);
	check_slices(doctor);
	if (doctor->findings.count == before)
		finding_add(&doctor->findings, LEVEL_OK, "systemd.fence",
			    "What users run outside their jobs is fenced off from the GPUs.");
}
