#include "doctor/doctor.h"

#include <errno.h>

#include "base/cleanup.h"
#include "slurm/gres_conf.h"

bool doctor_may_look(struct doctor *doctor, const char *what)
{
	if (doctor->live && geteuid() == 0)
		return true;
	findings_skip(&doctor->findings, "%s (%s)", what, doctor->live ? "needs root" : "needs a running node");
	return false;
}

const char *doctor_path(const struct doctor *doctor, char buffer[PATH_SIZE], const char *path)
{
	(void)text_format(buffer, PATH_SIZE, "%s%s", doctor->options.root, path);
	return buffer;
}

bool doctor_find(const struct doctor *doctor, const char *const patterns[], char ret[PATH_SIZE])
{
	for (; *patterns; patterns++) {
		CLEANUP(strings_free) struct strings found = {0};

		if (paths_matching(&found, "%s%s", doctor->options.root, *patterns) == 0 && found.count > 0)
			return text_format(ret, PATH_SIZE, "%s", found.items[0]) == 0;
	}
	return false;
}

static const struct pam_entry *first_of(const struct pam_stack *stack, const char *module)
{
	FOR_EACH(entry, stack)
		if (pam_entry_is(entry, module))
			return entry;
	return NULL;
}

static bool read_stacks(struct doctor *doctor)
{
	static const char *const types[PHASE_COUNT] = {"account", "session"};
	const struct pam_source source = {.root = doctor->options.root, .service = doctor->service};
	char path[PATH_SIZE];
	struct error error;

	for (int phase = 0; phase < PHASE_COUNT; phase++) {
		if (pam_stack_read(&doctor->stacks[phase], &source, types[phase], &error) < 0) {
			(void)TEXT_FORMAT(path, "%s" PAM_SITE_DIR "/%s", source.root, source.service);
			finding_add_error(&doctor->findings, LEVEL_FAULT, "pam.syntax", &error, path);
			return false;
		}
		doctor->ours[phase] = first_of(&doctor->stacks[phase], PAM_OUR_MODULE);
	}
	doctor->slurm_line = first_of(&doctor->stacks[PHASE_ACCOUNT], PAM_SLURM_MODULE);
	return true;
}

static bool is_slurm(const struct doctor *doctor)
{
	return doctor->scheduler.name && text_equal(doctor->scheduler.name, "slurm");
}

/* A login node has the cluster's slurm.conf too, but no slurmd and no line in that file. */
static void find_scheduler(struct doctor *doctor)
{
	struct scheduler_options options = settings_for_scheduler(&doctor->settings, doctor->options.root);
	CLEANUP(gres_conf_free) struct gres_conf conf = {0};
	struct error unused;

	if (doctor->options.node)
		options.node = doctor->options.node;
	int r = scheduler_open(&doctor->scheduler, &options, &doctor->no_scheduler);
	if (r < 0)
		doctor->scheduler.name = NULL;
	doctor->runs_jobs = !doctor->live || r != -ENOPKG;
	if (doctor->live && is_slurm(doctor) && !doctor->scheduler.daemon)
		doctor->runs_jobs = gres_conf_read(&doctor->scheduler, &conf, &unused) < 0 || conf.node_is_listed;
}

static enum cgroup_mode find_cgroup_mode(const struct doctor *doctor)
{
	char found[PATH_SIZE];

	if (file_exists(ON_NODE(doctor, "/sys/fs/cgroup/cgroup.controllers")))
		return CGROUP_V2;
	return doctor_find(doctor, (const char *[]){"/sys/fs/cgroup/*/tasks", NULL}, found) ? CGROUP_V1
											    : CGROUP_UNKNOWN;
}

void doctor_examine(struct doctor *doctor)
{
	doctor->live = !*doctor->options.root;
	doctor->cgroup_mode = find_cgroup_mode(doctor);
	check_sshd(doctor);
	bool has_stacks = read_stacks(doctor);
	check_settings(doctor);
	if (doctor->ours[PHASE_SESSION] && doctor->settings.enforce)
		doctor->adopter = ADOPTER_OURS;
	else if (doctor->slurm_line)
		doctor->adopter = ADOPTER_SLURM;
	find_scheduler(doctor);

	if (has_stacks) {
		check_pam(doctor);
		check_sshd_with_stack(doctor);
	}
	if (!check_pbs(doctor))
		check_slurm(doctor);
	if (doctor->runs_jobs) {
		check_cgroup(doctor);
		check_fence(doctor);
		check_selinux(doctor);
	}
	if (doctor->wants_enable)
		check_pam_can_be_enabled(doctor);
	if (doctor->options.user)
		check_login(doctor);
}

void doctor_free(struct doctor *doctor)
{
	findings_free(&doctor->findings);
	for (int phase = 0; phase < PHASE_COUNT; phase++)
		pam_stack_free(&doctor->stacks[phase]);
}
