/* Whether slurmd is here, and whether slurm.conf and cgroup.conf give each job a cgroup that a login can join. */
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "doctor/remedy.h"
#include "doctor/slurm_view.h"

#define LISTED "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/"

static void report_no_compute_node(struct doctor *doctor)
{
	const struct pam_entry *line = doctor->ours[PHASE_ACCOUNT] ?: doctor->ours[PHASE_SESSION] ?: doctor->slurm_line;
	char why[sizeof(struct error)];

	if (doctor->scheduler.name)
		(void)TEXT_FORMAT(why, "slurmd is not running, and %s has no node %s", doctor->scheduler.config,
				  doctor->scheduler.node);
	else
		(void)TEXT_COPY(why, doctor->no_scheduler.text);
	if (!line) {
		finding_add(&doctor->findings, LEVEL_OK, "slurm.no-compute-node",
			    "This host runs no jobs, so it needs no module: %s.", why);
		return;
	}
	struct finding *finding = finding_add(&doctor->findings, LEVEL_FAULT, "slurm.no-slurmd",
					      "%s refuses every ordinary user, since this host runs no jobs: %s.",
					      path_name(line->module), why);

	finding_at(finding, line->file, line->lines.first);
	finding_advise(finding, "The fix is for a login node. On a compute node, start slurmd instead.");
	if (line != doctor->slurm_line && line->actions[PAM_SUCCESS] > 0)
		fix_by_disabling(doctor, finding);
	else
		fix_by_hand(finding);
}

static void report_unreadable(struct doctor *doctor, const struct error *error)
{
	const char *config = *doctor->settings.slurm_conf ? SETTINGS_FILE : doctor->scheduler.config;

	if (strstr(error->text, strerror(EACCES)))
		findings_skip(&doctor->findings, "Slurm's settings (%s)", error->text);
	else if (strstr(error->text, "usual places"))
		findings_skip(&doctor->findings, "Slurm's settings (the image has no slurm.conf in the usual places)");
	else
		finding_add_error(&doctor->findings, LEVEL_FAULT, "slurm.config", error,
				  ON_NODE(doctor, *config ? config : "/etc/slurm/slurm.conf"));
}

/* A list with one item more, and without another that cannot go with it. */
static void fix_by_listing(const struct slurm_view *view, struct finding *finding, enum slurm_key key, const char *item,
			   const char *unwanted)
{
	char old[PATH_SIZE], list[PATH_SIZE] = "", *rest = old;

	(void)TEXT_COPY(old, view->values[key].text);
	for (const char *kept; (kept = text_next(&rest, ", "));)
		if (!strcasestr(kept, unwanted) && !kept[strspn(kept, LISTED)])
			(void)TEXT_APPEND(list, "%s,", kept);
	(void)TEXT_APPEND(list, "%s", item);
	fix_by_configuring(view, finding, key, list);
}

static void check_containment(struct slurm_view *view)
{
	struct findings *findings = &view->doctor->findings;
	const struct slurm_value *proctrack = &view->values[KEY_PROCTRACK_TYPE];

	if (!view->site.contains)
		fix_by_listing(
			view,
			finding_add(findings, LEVEL_FAULT, "slurm.prolog-flags",
				    "PrologFlags lacks Contain, so jobs have no extern step for a login to join, "
				    "and their owners are refused."),
			KEY_PROLOG_FLAGS, "Contain", "NoHold");
	if (proctrack->lines.first && !strstr(proctrack->text, "cgroup")) {
		struct finding *finding = finding_add(
			findings, LEVEL_FAULT, "slurm.proctrack",
			"With ProctrackType=%.60s, jobs have no cgroup for a login to join.", proctrack->text);

		finding_advise(finding,
			       "Slurm loses track of running jobs when this changes, so drain the nodes first.");
		fix_by_configuring(view, finding, KEY_PROCTRACK_TYPE, "proctrack/cgroup");
	}
}

/* Our module closes GPUs to logins by itself. With any other, these two settings are all that does. */
static void check_limits(struct slurm_view *view)
{
	struct doctor *doctor = view->doctor;
	const bool is_ours = doctor->adopter == ADOPTER_OURS;
	const bool gpus_open = view->has_gpus && !view->hook_is_complete;
	const enum level level = gpus_open && !is_ours ? LEVEL_FAULT : LEVEL_WARNING;
	const char *who =
		is_ours ? "jobs open every GPU, though their logins do not" : "jobs and their logins open every GPU";
	const bool has_task_cgroup = strcasestr(view->values[KEY_TASK_PLUGIN].text, "cgroup");

	if (!has_task_cgroup)
		fix_by_listing(
			view,
			finding_add(&doctor->findings, level, "slurm.task-plugin",
				    "TaskPlugin lacks task/cgroup, so no CPU or memory limit holds for a login%s%s.",
				    gpus_open ? ", and " : "", gpus_open ? who : ""),
			KEY_TASK_PLUGIN, "task/cgroup", "none");
	if (gpus_open && !site_is_yes(view->values[KEY_CONSTRAIN_DEVICES].text)) {
		struct finding *finding = finding_add(&doctor->findings, level, "slurm.constrain-devices",
						      "ConstrainDevices is off, so %s.", who);

		fix_by_configuring(view, finding, KEY_CONSTRAIN_DEVICES, "yes");
		finding_advise(finding, "Where you cannot, as on AWS PCS, slurm-hook does the same; see docs/jobs.md.");
	}
}

static void check_hook(struct slurm_view *view)
{
	struct doctor *doctor = view->doctor;
	const bool in_prolog = slurm_view_runs_hook(view, KEY_PROLOG);

	for (enum slurm_key key = KEY_PROLOG; key <= KEY_EPILOG; key++) {
		const char *program = view->values[key].text;

		if (!text_equal(path_name(program), "slurm-hook") || access(ON_NODE(doctor, program), X_OK) == 0 ||
		    (!doctor->live && !file_exists(ON_NODE(doctor, HELPER_DIR))))
			continue;
		struct finding *finding = finding_add(&doctor->findings, LEVEL_FAULT, "slurm.hook-missing",
						      "Slurm cannot run %s, so every job here fails.", program);

		finding_at(finding, view->values[key].file, view->values[key].lines.first);
		if (text_equal(program, HELPER_DIR "/slurm-hook")) {
			fix_by_reinstalling(doctor, finding, PACKAGE_MODULE);
			return;
		}
		fix_by_configuring(view, finding, key, HELPER_DIR "/slurm-hook");
	}
	if (!view->hook_is_complete && (in_prolog || slurm_view_runs_hook(view, KEY_TASK_PROLOG))) {
		const struct slurm_value *set = &view->values[in_prolog ? KEY_PROLOG : KEY_TASK_PROLOG];
		struct finding *finding =
			finding_add(&doctor->findings,
				    view->site.constrains_devices || !view->has_gpus ? LEVEL_WARNING : LEVEL_FAULT,
				    "slurm.hook", "The %s runs slurm-hook but the %s does not, so it confines no job.",
				    in_prolog ? "Prolog" : "TaskProlog", in_prolog ? "TaskProlog" : "Prolog");

		finding_at(finding, set->file, set->lines.first);
		fix_by_hooking(view, finding);
	}
}

void check_slurm(struct doctor *doctor)
{
	CLEANUP(slurm_view_free) struct slurm_view view = {.doctor = doctor};
	const size_t before = doctor->findings.count;
	struct error error = doctor->no_scheduler;

	if (!doctor->runs_jobs) {
		report_no_compute_node(doctor);
		return;
	}
	int r = doctor->scheduler.name ? slurm_view_read(&view, &error) : -ENOENT;
	if (r < 0) {
		report_unreadable(doctor, &error);
		return;
	}
	if (doctor->live && !doctor->scheduler.daemon) {
		struct finding *finding = finding_add(&doctor->findings, LEVEL_WARNING, "slurm.slurmd-down",
						      "slurmd is not running, so no job can start here.");

		finding_advise(finding, "If it does not stay up, `slurmd -D` says why.");
		fix_run(finding, "systemctl start slurmd");
	}

	int listed = scheduler_inventory(&doctor->scheduler, &view.inventory, &error);
	view.has_gpus = listed < 0 || (!doctor->live && !view.values[KEY_NODE_NAME].lines.first)
				? strcasestr(view.values[KEY_GRES_TYPES].text, "gpu") != NULL
				: view.inventory.schedules_gpus;
	check_containment(&view);
	check_limits(&view);
	check_hook(&view);
	check_slurm_release(&view);
	check_slurm_jobs(&view);
	if (doctor->findings.count == before)
		finding_add(&doctor->findings, LEVEL_OK, "slurm.setup",
			    "Slurm gives each job a cgroup that a login can join%s.",
			    !view.has_gpus                 ? ""
			    : view.site.constrains_devices ? ", and closes the other GPUs"
							   : ", and slurm-hook closes the other GPUs");
	if (listed < 0)
		finding_add_error(&doctor->findings, LEVEL_FAULT, "gpu.config", &error,
				  view.values[KEY_NODE_NAME].file);
	else
		check_slurm_gpus(&view);
}
