#include "doctor/pam_route.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "doctor/setting.h"

struct walker {
	const struct doctor *doctor;
	const struct pam_entry *gate;
	struct pam_person person;
	bool as_installed;
	struct pam_route route;
};

static bool find_in_module_dirs(const struct doctor *doctor, const char *name, char ret[PATH_SIZE])
{
	static const char *const lib64[] = {"/usr/lib64/security", NULL};
	/* Debian's libpam also looks in /lib/security. A module put there on RHEL is not found. */
	static const char *const others[] = {SECURE_DIR,
					     "/usr/lib/*-linux-*/security",
					     "/lib/*-linux-*/security",
					     "/usr/lib/security",
					     "/lib/security",
					     NULL};
	const bool is_lib64 = file_exists(ON_NODE(doctor, "/usr/lib64/security/pam_permit.so"));
	char pattern[PATH_SIZE];

	for (const char *const *dir = is_lib64 ? lib64 : others; *dir; dir++)
		if (TEXT_FORMAT(pattern, "%s/%s", *dir, name) == 0 &&
		    doctor_find(doctor, (const char *[]){pattern, NULL}, ret))
			return true;
	return false;
}

int module_locate(const struct doctor *doctor, const struct pam_entry *entry, char ret[PATH_SIZE])
{
	const char *module = entry->module;

	if (*module == '/' ? file_exists(doctor_path(doctor, ret, module)) : find_in_module_dirs(doctor, module, ret))
		return 1;
	if (*module != '/' && strchr(module, '/'))
		return 0;
	return doctor->live || find_in_module_dirs(doctor, "pam_permit.so", ret) ? 0 : -1;
}

static bool moves_login(const struct doctor *doctor, const struct pam_entry *entry)
{
	char path[PATH_SIZE];

	/* pam_systemd makes the same test of whether logind runs. */
	return (pam_entry_is(entry, "pam_systemd.so") || pam_entry_is(entry, "pam_elogind.so")) &&
	       module_locate(doctor, entry, path) != 0 && (!doctor->live || file_exists("/run/systemd/seats"));
}

static bool is_stand_in(const struct pam_entry *entry)
{
	char *const *words = entry->arguments.items;

	return pam_entry_is(entry, "pam_succeed_if.so") && entry->arguments.count >= 4 &&
	       text_equal(words[0], "quiet") && text_equal(words[1], "service") && text_equal(words[2], "=");
}

/* pam_access admits whoever matches no rule, so without a line that begins with "-" it admits all. */
static bool refuses_nobody(const struct doctor *doctor, const struct pam_entry *entry)
{
	CLEANUP(strings_free) struct strings paths = {0};
	const char *named = NULL;

	FOR_EACH(argument, &entry->arguments)
		named = text_after(*argument, "accessfile=") ?: named;
	(void)strings_add(&paths, ON_NODE(doctor, named ?: "/etc/security/access.conf"));
	if (!named)
		(void)paths_matching(&paths, "%s/etc/security/access.d/*.conf", doctor->options.root);
	FOR_EACH(path, &paths) {
		CLEANUP(free_text) char *text = NULL;

		if (file_read(*path, 1 << 20, &text) < 0 || *text == '-' || strstr(text, "\n-"))
			return false;
	}
	return true;
}

static int answer(const struct pam_entry *entry, void *context)
{
	struct walker *walker = context;
	struct pam_route *route = &walker->route;
	char path[PATH_SIZE];

	if (walker->gate && entry < walker->gate)
		route->before_gate = entry;
	if (pam_entry_is(entry, PAM_OUR_MODULE))
		route->ours = entry;
	if (pam_entry_is(entry, PAM_SLURM_MODULE))
		route->slurm_line = entry;
	if (moves_login(walker->doctor, entry))
		route->logind = entry;
	if (walker->as_installed && module_locate(walker->doctor, entry, path) == 0)
		return PAM_MODULE_UNKNOWN;
	if (pam_entry_is(entry, "pam_access.so") && refuses_nobody(walker->doctor, entry)) {
		route->open_access = entry;
		return PAM_SUCCESS;
	}

	int given = pam_person_answer(&walker->person, entry);
	if (route->ours && is_stand_in(entry) && (entry->actions[given] == PAM_DO_DONE || entry->actions[given] > 0))
		route->short_cut = entry;
	return given;
}

struct pam_route route_walk(const struct doctor *doctor, enum pam_phase phase, struct pam_person person,
			    bool as_installed)
{
	struct walker walker = {doctor, doctor->ours[phase], person, as_installed, {0}};
	struct settings settings = doctor->settings;
	struct error unused;

	if (phase == PHASE_ACCOUNT && walker.gate)
		(void)settings_of_entry(doctor, walker.gate, &settings, &unused);
	if (phase == PHASE_ACCOUNT && doctor->adopter == ADOPTER_SLURM)
		walker.gate = doctor->slurm_line;
	walker.person.service = doctor->service;
	walker.person.settings = &settings;

	const struct pam_outcome outcome = pam_walk(&doctor->stacks[phase], answer, &walker);
	walker.route.admitted = outcome.status == PAM_SUCCESS;
	walker.route.cause = outcome.cause;
	return walker.route;
}
