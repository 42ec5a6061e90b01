/* Whether the mom's jobs can be read and entered, and what confines their own processes. */
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "doctor/remedy.h"
#include "pbs/cgroups.h"
#include "pbs/conf.h"
#include "pbs/layout.h"
#include "pbs/pbs.h"
#include "pbs/share.h"
#include "slurm/backend.h"

#define HOOK_FILE_MAX (1 << 20)

static void report_submit_host(struct doctor *doctor)
{
	const struct pam_entry *line = doctor->ours[PHASE_SESSION];

	if (!line) {
		finding_add(&doctor->findings, LEVEL_OK, "pbs.no-compute-node",
			    "This host starts no pbs_mom, so it needs no module.");
		return;
	}
	struct finding *finding =
		finding_add(&doctor->findings, LEVEL_FAULT, "pbs.no-mom",
			    "The module refuses every ordinary user, since this host starts no pbs_mom.");
	finding_at(finding, line->file, line->lines.first);
	finding_advise(finding, "The fix is for a login node. On a compute node, set PBS_START_MOM=1 in " PBS_CONF ".");
	fix_by_disabling(doctor, finding);
}

static void check_daemons(struct doctor *doctor)
{
	struct scheduler slurm;
	struct finding *finding;
	struct error unused;

	if (!doctor->scheduler.daemon) {
		finding = finding_add(&doctor->findings, LEVEL_WARNING, "pbs.mom-down",
				      "pbs_mom is not running, so no job starts here, and none is seen to end.");
		fix_run(finding, "systemctl restart pbs");
	} else if (slurm_open(&slurm, &doctor->scheduler.options, &unused) == 0 && slurm.daemon) {
		finding = finding_add(&doctor->findings, LEVEL_WARNING, "pbs.two-schedulers",
				      "slurmd runs too, but only PBS's jobs admit logins.");
		finding_advise(finding, "To go by Slurm's jobs instead, set slurm_conf in " SETTINGS_FILE ".");
		fix_run(finding, "systemctl stop slurmd");
	}
}

static void report_setting(struct doctor *doctor, const char *id, const char *message)
{
	struct finding *finding = finding_add(&doctor->findings, LEVEL_FAULT, id, "%s.", message);

	finding_at(finding, ON_NODE(doctor, SETTINGS_FILE), 0);
	fix_by_hand(finding);
}

static void report_unreadable(struct doctor *doctor, const struct job *job)
{
	CLEANUP(job_file_free) struct job_file file = {0};
	struct error cause;

	int r = job_file_read(job->address, ANY_USER, &file, &cause);
	if (r == 0 || r == -ENOENT)
		return;
	/* One damaged file shuts out one job, which is no reason to close the node. */
	struct finding *finding =
		finding_add(&doctor->findings, r == -EPROTO ? LEVEL_FAULT : LEVEL_WARNING, "pbs.job-file",
			    "Job %s admits no login: its file %s.", job->id, cause.text);
	finding_at(finding, job->address, 0);
	if (r == -EPROTO) {
		finding_advise(finding,
			       "This release of PBS needs a newer gpu-adopt. Until then, logins are unconfined.");
		fix_by_disabling(doctor, finding);
	} else {
		finding_advise(finding, "The fix starts the job afresh. You can also wait for its end.");
		fix_run(finding, "qrerun %s", QUOTED(job->id));
	}
}

/* What is wrong with one running job is wrong with all, so only the first is reported. */
static bool check_running_job(struct doctor *doctor, const struct job *job)
{
	CLEANUP(cgroups_free) struct cgroups cgroups = {0};
	struct error error;
	struct share share;
	const char *id = NULL;

	if (share_of_job(&doctor->scheduler, job, &share, &error) == -ENOENT)
		id = "pbs.node-name";
	else if (doctor->live && cgroups_of_pbs_hook(&doctor->scheduler, job, &cgroups, &error) == -ENOENT &&
		 pbs_run_stage(job) == RUN_GOES_ON)
		id = "pbs.cgroup-path";
	if (!id)
		return true;
	error_set(&error, 0, "Job %s admits no login: %s", job->id, error.text);
	report_setting(doctor, id, error.text);
	return false;
}

static void check_jobs(struct doctor *doctor)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};
	struct error error;
	bool are_sound = true;

	int r = pbs_find_jobs(&doctor->scheduler, ANY_USER, (struct deadline){0}, &jobs, &error);
	/* A mom makes its directory when it first starts, which in an image it has not. */
	if (r < 0 && (doctor->live || r != -ENOENT))
		finding_add_error(&doctor->findings, LEVEL_FAULT, "pbs.home", &error, ON_NODE(doctor, PBS_CONF));
	FOR_EACH(job, &jobs) {
		if (job->state == JOB_UNREADABLE)
			report_unreadable(doctor, job);
		else if (job->state == JOB_RUNNING && are_sound)
			are_sound = check_running_job(doctor, job);
	}
}

static void check_template(struct doctor *doctor)
{
	CLEANUP(strings_free) struct strings paths = {0};
	struct error error;

	if (layout_paths(doctor->settings.pbs_cgroup, "1.server", &paths, &error) < 0)
		report_setting(doctor, "pbs.cgroup-path", error.text);
}

/* The server copies each hook's files to the mom. False if there is no such file. */
static bool hook_file_has(const struct doctor *doctor, const char *name, const char *part, bool wanted)
{
	CLEANUP(free_text) char *text = NULL;
	char path[PATH_SIZE];

	return TEXT_FORMAT(path, "%s/mom_priv/hooks/%s", doctor->scheduler.spool, name) == 0 &&
	       file_read(path, HOOK_FILE_MAX, &text) >= 0 && (strstr(text, part) != NULL) == wanted;
}

static bool check_controllers(struct doctor *doctor)
{
	static const char *const needed[] = {"cpu", "memory"};
	const char *top = ON_NODE(doctor, "/sys/fs/cgroup");
	char v2[256], words[sizeof(v2) + 2], word[16], v1[PATH_SIZE];

	(void)attribute_read(top, "cgroup.controllers", v2, sizeof(v2));
	(void)TEXT_FORMAT(words, " %s ", v2);
	for (size_t i = 0; doctor->cgroup_mode != CGROUP_UNKNOWN && i < LENGTH(needed); i++) {
		(void)TEXT_FORMAT(word, " %s ", needed[i]);
		(void)TEXT_FORMAT(v1, "%s/%s/tasks", top, needed[i]);
		if (strstr(words, word) || file_exists(v1))
			continue;
		struct finding *finding = finding_add(
			&doctor->findings, LEVEL_FAULT, "pbs.controller",
			"The kernel offers no %s cgroup controller, so no job's limits can be set.", needed[i]);
		finding_at(finding, ON_NODE(doctor, "/etc/default/grub"), 0);
		finding_advise(finding, "Take cgroup_disable off the kernel's command line, and reboot.");
		fix_by_hand(finding);
		return false;
	}
	return true;
}

static void check_hooks(struct doctor *doctor)
{
	const bool has_ours = hook_file_has(doctor, "gpu_adopt.HK", "enabled=false", false);
	const bool has_cgroups = hook_file_has(doctor, "pbs_cgroups.HK", "enabled=false", false);
	struct finding *finding;

	if (has_cgroups && doctor->cgroup_mode == CGROUP_V2 && !*doctor->settings.pbs_cgroup) {
		finding = finding_add(&doctor->findings, LEVEL_WARNING, "pbs.cgroups-hook",
				      "pbs_cgroups is enabled on cgroup v2, where OpenPBS's holds every job.");
		finding_advise(finding, "Run the fix on PBS's server. With PBS Professional, set pbs_cgroup instead.");
		fix_run(finding, "qmgr -c 'set hook pbs_cgroups enabled = false'");
		return;
	}
	if ((!has_cgroups && !check_controllers(doctor)) || has_ours)
		return;
	if (!has_cgroups)
		finding = finding_add(&doctor->findings, LEVEL_WARNING, "pbs.no-hook",
				      "Nothing confines a job's own processes, and a login gets all GPUs or none.");
	else if (hook_file_has(doctor, "pbs_cgroups.CF", "\"c *:*", true))
		finding = finding_add(&doctor->findings, LEVEL_WARNING, "pbs.allow-list",
				      "pbs_cgroups allows \"c *:*\", so a job's own processes open every GPU.");
	else
		return;
	finding_advise(finding, "Run the fix on PBS's server. If the hook gpu_adopt is there already, enable it.");
	fix_run(finding, "qmgr <" HELPER("pbs-hook.qmgr"));
}

bool check_pbs(struct doctor *doctor)
{
	const size_t before = doctor->findings.count;
	struct pbs_conf conf;
	struct error error;

	if (!doctor->scheduler.name) {
		int r = pbs_conf_read(doctor->options.root, &conf, &error);

		if (r == 0 || r == -ENOPKG || !text_equal(error.text, doctor->no_scheduler.text))
			return false;
		finding_add_error(&doctor->findings, LEVEL_FAULT, "pbs.config", &error, ON_NODE(doctor, PBS_CONF));
		return true;
	}
	if (!text_equal(doctor->scheduler.name, PBS_NAME))
		return false;
	doctor->runs_jobs = pbs_runs_jobs_here(&doctor->scheduler);
	if (!doctor->runs_jobs) {
		report_submit_host(doctor);
		return true;
	}
	check_template(doctor);
	if (doctor->live && !doctor_may_look(doctor, "PBS's jobs and hooks"))
		return true;
	if (doctor->live)
		check_daemons(doctor);
	check_jobs(doctor);
	check_hooks(doctor);
	if (doctor->findings.count == before)
		finding_add(&doctor->findings, LEVEL_OK, "pbs.setup",
			    "Each PBS job shares one cgroup with its logins.");
	return true;
}
