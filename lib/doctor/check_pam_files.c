#include "doctor/check_pam_files.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "doctor/child.h"
#include "doctor/pam_plan.h"
#include "doctor/pam_route.h"
#include "doctor/pam_settings.h"
#include "doctor/remedy.h"

#define LOAD_MILLISECONDS 5000

struct finding *pam_finding(struct doctor *doctor, enum level level, const char *id, const struct pam_entry *entry,
			    const char *format, ...)
{
	const struct strings *files = &doctor->stacks[PHASE_ACCOUNT].files;
	char text[sizeof(struct error)];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	struct finding *finding = finding_add(&doctor->findings, level, id, "%s", text);
	finding_at(finding, entry ? entry->file : files->items[0], entry ? entry->lines.first : 0);
	return finding;
}

static bool check_text(struct doctor *doctor, const char *path)
{
	CLEANUP(free_text) char *text = NULL;
	struct error error;

	if (file_read(path, PAM_FILE_MAX, &text) < 0 || pam_file_check(path, text, &error) == 0)
		return true;
	struct finding *finding = finding_add_error(&doctor->findings, LEVEL_FAULT, "pam.syntax", &error, path);
	if (strchr(text, '\r')) {
		finding->fix[0] = '\0';
		fix_with_sed(finding, path, "s/\\r$//");
	}
	return false;
}

bool check_pam_syntax(struct doctor *doctor)
{
	for (int phase = 0; phase < PHASE_COUNT; phase++)
		FOR_EACH(path, &doctor->stacks[phase].files)
			if (!check_text(doctor, *path))
				return false;
	for (int phase = 0; phase < PHASE_COUNT; phase++) {
		FOR_EACH(entry, &doctor->stacks[phase]) {
			if (entry->kind != PAM_ENTRY_BROKEN)
				continue;
			struct finding *finding =
				pam_finding(doctor, LEVEL_FAULT, "pam.syntax", entry,
					    "This line is malformed or includes a missing file, so libpam fails it for "
					    "everyone, root too.");

			finding_advise(finding, "Mend or remove it.");
			fix_by_hand(finding);
			return false;
		}
	}
	return true;
}

static void try_loading(int fd, const void *path)
{
	struct error complaint = {""};

	if (!dlopen(path, RTLD_NOW))
		error_set(&complaint, 0, "%s", dlerror());
	child_answer(fd, &complaint, sizeof(complaint));
}

/* Whether libpam can load the module. If not, *ret says why. */
static bool loads(struct doctor *doctor, const struct pam_entry *entry, bool really, struct error *ret)
{
	CLEANUP(child_release) struct child child = {0};
	char path[PATH_SIZE];
	int found = module_locate(doctor, entry, path);

	if (found < 0)
		findings_skip(&doctor->findings, "whether the PAM modules are installed (the image has none)");
	error_set(ret, 0, "it is not installed");
	if (found <= 0 || !really || !doctor->live)
		return found != 0;
	return child_ask(&child, try_loading, path, deadline_in(LOAD_MILLISECONDS), ret, sizeof(*ret), ret) == 0 &&
	       !*ret->text;
}

static bool shuts_out(const struct doctor *doctor, enum pam_phase phase, const struct pam_entry *entry,
		      enum pam_person_kind kind)
{
	struct pam_route route =
		route_walk(doctor, phase, (struct pam_person){kind, .has_job = true, .listed = true}, true);

	return !route.admitted && route.cause == entry;
}

static void check_module(struct doctor *doctor, enum pam_phase phase, const struct pam_entry *entry)
{
	const bool is_ours = pam_entry_is(entry, PAM_OUR_MODULE), is_slurms = pam_entry_is(entry, PAM_SLURM_MODULE);
	struct error why;

	if (loads(doctor, entry, is_ours || is_slurms, &why))
		return;
	const char *effect =
		shuts_out(doctor, phase, entry, PERSON_ROOT) ? "That locks everyone out, root too, even if "
							       "the line begins with a dash"
		: shuts_out(doctor, phase, entry, PERSON_LOCAL) || shuts_out(doctor, phase, entry, PERSON_DIRECTORY)
			? "That locks users out"
		: is_ours || is_slurms ? "No login joins its job"
				       : NULL;
	if (!effect)
		return;

	struct finding *finding = pam_finding(doctor, LEVEL_FAULT, "pam.module-missing", entry,
					      "libpam cannot load %s: %s. %s.", entry->module, why.text, effect);
	if (text_equal(entry->module, PAM_OUR_MODULE)) {
		fix_by_reinstalling(doctor, finding, PACKAGE_MODULE);
	} else if (is_ours || is_slurms) {
		fix_by_enforcing(doctor, finding);
	} else {
		finding_advise(finding, "Install it, correct its name or remove the line.");
		fix_by_hand(finding);
	}
}

static void check_helpers(struct doctor *doctor)
{
	static const char *const helpers[] = {HELPER_DIR "/prepare-job", HELPER_DIR "/watch-job",
					      HELPER_DIR "/fence-user"};

	/* An image may hold a build with another prefix. */
	if (!doctor->live && !file_exists(ON_NODE(doctor, HELPER_DIR)))
		return;
	for (size_t i = 0; i < LENGTH(helpers); i++) {
		const char *path = ON_NODE(doctor, helpers[i]);

		if (access(path, X_OK) == 0)
			continue;
		struct finding *finding =
			finding_add(&doctor->findings, LEVEL_FAULT, "pam.helper-missing",
				    "The module cannot run this program, and so cannot confine a login.");

		finding_at(finding, path, 0);
		fix_by_reinstalling(doctor, finding, PACKAGE_MODULE);
		return;
	}
}

void check_pam_modules(struct doctor *doctor)
{
	CLEANUP(strings_free) struct strings seen = {0};

	for (int phase = 0; phase < PHASE_COUNT; phase++) {
		FOR_EACH(entry, &doctor->stacks[phase]) {
			if (entry->kind != PAM_ENTRY_MODULE || strings_contain(&seen, entry->module))
				continue;
			const size_t before = doctor->findings.count;
			check_module(doctor, (enum pam_phase)phase, entry);
			if (doctor->findings.count > before || pam_entry_is(entry, PAM_OUR_MODULE))
				(void)strings_add(&seen, entry->module);
		}
	}
	if (doctor->ours[PHASE_SESSION])
		check_helpers(doctor);
}

static bool report_stray_line(struct doctor *doctor, const char *service, const char *type)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};
	struct error unused;

	if (pam_stack_read(&stack, &(struct pam_source){doctor->options.root, service, NULL}, type, &unused) < 0)
		return false;
	FOR_EACH(entry, &stack) {
		if ((!pam_entry_adopts(entry) && !pam_entry_is(entry, PAM_SLURM_MODULE)) ||
		    pam_path_is_copy(entry->file))
			continue;
		fix_by_enabling(doctor, pam_finding(doctor, LEVEL_FAULT, "pam.wrong-file", entry,
						    "%s is in a file that the stack of %s does not include, so SSH "
						    "logins need no job and open every GPU.",
						    path_name(entry->module), doctor->service));
		return true;
	}
	return false;
}

void check_pam_absent(struct doctor *doctor)
{
	CLEANUP(strings_free) struct strings paths = {0};

	(void)paths_matching(&paths, "%s" PAM_SITE_DIR "/*", doctor->options.root);
	FOR_EACH(path, &paths)
		if (report_stray_line(doctor, path_name(*path), "account") ||
		    report_stray_line(doctor, path_name(*path), "session"))
			return;
	fix_by_enabling(doctor, pam_finding(doctor, LEVEL_FAULT, "pam.not-enabled", NULL,
					    "Nothing in this stack puts an SSH login in its job, so logins open every "
					    "GPU."));
}

void check_pam_can_be_enabled(struct doctor *doctor)
{
	CLEANUP(pam_plan_free) struct pam_plan plan = {0};
	char path[PATH_SIZE];
	struct error error;

	/* These have the same cause, and a better fix. */
	FOR_EACH(finding, &doctor->findings)
		if (text_equal(finding->id, "pam.setting-bad") || text_equal(finding->id, "pam.settings-file") ||
		    text_equal(finding->id, "pam.wrong-service") || text_equal(finding->id, "pam.stand-in") ||
		    text_equal(finding->id, "sshd.pam-service"))
			return;
	if (pam_plan_enable(&plan, doctor->options.root, doctor->service, &error) == 0)
		return;
	(void)TEXT_FORMAT(path, "%s" PAM_SITE_DIR "/%s", doctor->options.root, doctor->service);
	finding_advise(finding_add_error(&doctor->findings, LEVEL_WARNING, "pam.cannot-enable", &error, path),
		       "Do this first: `gpu-adopt enable` refuses until then.");
}
