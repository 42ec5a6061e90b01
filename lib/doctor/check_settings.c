/* Mistakes in gpu-adopt.conf and in the module's arguments, and settings that let logins in unconfined. */
#include <errno.h>
#include <grp.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "doctor/remedy.h"
#include "doctor/setting.h"
#include "doctor/spelling.h"

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define CHOICES "; use "

/* Whether sed takes the text literally. */
static bool is_word(const char *text)
{
	return *text && !text[strspn(text, WORD)];
}

static void report_unknown(struct doctor *doctor, const struct assignment *assignment)
{
	CLEANUP(strings_free) struct strings keys = {0};
	const char *key = assignment->key;

	for (size_t i = 0; settings_key(i); i++)
		(void)strings_add(&keys, settings_key(i));
	const char *meant = strchr(assignment->text, '=') ? spelling_nearest(key, &keys) : NULL;
	struct finding *finding = finding_add(&doctor->findings, LEVEL_WARNING, "pam.setting-unknown",
					      "\"%.60s\" is no setting, and is ignored.", assignment->text);

	finding_at(finding, assignment->file, assignment->line);
	if (meant)
		(void)TEXT_APPEND(finding->message, " Did you mean %s?", meant);
	else
		finding_advise(finding, "Settings read \"key = value\"; see gpu-adopt.conf(5).");
	if (!meant || !is_word(key) || text_equal_nocase(meant, key))
		fix_by_hand(finding);
	else if (assignment->is_argument)
		fix_with_sed(finding, assignment->file, "/pam_gpu_adopt/s/\\s%s=/ %s=/", key, meant);
	else
		fix_with_sed(finding, assignment->file, "%us/%s/%s/", assignment->line, key, meant);
}

static void report_bad(struct doctor *doctor, const struct assignment *assignment, const struct error *error)
{
	CLEANUP(strings_free) struct strings choices = {0};
	struct error copy = *error;
	char *rest = strstr(copy.text, CHOICES);
	const char *equals = strchr(assignment->text, '=');

	/* The error lists the choices, unless it describes them, as in "a shorter list". */
	rest = rest && !text_after(rest, CHOICES "a ") ? rest + strlen(CHOICES) : NULL;
	for (const char *word; (word = text_next(&rest, ", "));)
		if (!text_equal(word, "or"))
			(void)strings_add(&choices, word);
	const char *meant = equals ? spelling_nearest(equals + 1 + strspn(equals + 1, " \t"), &choices) : NULL;
	struct finding *finding = finding_add(&doctor->findings, LEVEL_FAULT, "pam.setting-bad",
					      "%s%s. The module refuses every ordinary user until this is mended.",
					      text_after(error->text, "has ") ? "This line " : "", error->text);

	finding_at(finding, assignment->file, assignment->line);
	if (!meant) {
		fix_by_hand(finding);
		return;
	}
	(void)TEXT_APPEND(finding->message, " Did you mean %s?", meant);
	if (assignment->is_argument)
		fix_with_sed(finding, assignment->file, "/pam_gpu_adopt/s/(\\s%s=)\\S*/\\1%s/", assignment->key, meant);
	else
		fix_with_sed(finding, assignment->file, "%us/=.*/= %s/", assignment->line, meant);
}

static void check_assignments(struct doctor *doctor, const struct assignments *assignments)
{
	CLEANUP(strings_free) struct strings seen = {0};

	FOR_EACH(assignment, assignments) {
		CLEANUP(free_text) char *text = strdup(assignment->text);
		struct settings scratch = {0};
		struct error error;

		/* Both of the module's lines have the same arguments, and one fix mends the two. */
		if (!text || (assignment->is_argument && strings_contain(&seen, text)))
			continue;
		if (assignment->is_argument)
			(void)strings_add(&seen, text);
		if (settings_apply(&scratch, text, &error) < 0)
			report_bad(doctor, assignment, &error);
		else if (*scratch.unknown_keys)
			report_unknown(doctor, assignment);
	}
}

static void report_file(struct doctor *doctor, int code, const struct error *error)
{
	const char *path = ON_NODE(doctor, SETTINGS_FILE);

	if (code == -EACCES) {
		findings_skip(&doctor->findings, "the settings in %s (needs root)", path);
		return;
	}
	struct finding *finding =
		finding_add(&doctor->findings, LEVEL_FAULT, "pam.settings-file",
			    "%s. The module refuses every ordinary user until this is mended.", error->text);

	finding_at(finding, path, 0);
	if (code == -EPERM)
		fix_run(finding, "chown %u %s && chmod 644 %s", doctor->live ? 0 : geteuid(), QUOTED(path),
			QUOTED(path));
	else
		fix_by_hand(finding);
}

/* The default names two groups, of which a system has one. A group that somebody typed should exist. */
static void check_admins_exist(struct doctor *doctor, const struct assignments *assignments)
{
	const struct assignment *given = NULL;
	char admins[sizeof(doctor->settings.admins)], *rest = admins;

	FOR_EACH(assignment, assignments)
		if (text_equal_nocase(assignment->key, "admins"))
			given = assignment;
	(void)TEXT_COPY(admins, doctor->settings.admins);
	for (const char *group; given && (group = text_next(&rest, PAM_GROUP_SEPARATORS));) {
		if (text_equal(group, "sudo") || text_equal(group, "wheel") || getgrnam(group))
			continue;
		struct finding *finding =
			finding_add(&doctor->findings, LEVEL_WARNING, "pam.admins-unknown",
				    "admins names the group %s, which this node does not know.", group);

		finding_at(finding, given->file, given->line);
		finding_advise(finding, "It takes groups; users go in `exempt`.");
		fix_by_hand(finding);
	}
}

static void check_fails_open(struct doctor *doctor, const char *key, bool is_open, const char *when)
{
	if (!is_open)
		return;
	struct finding *finding = finding_add(&doctor->findings, LEVEL_WARNING, "pam.fails-open",
					      "%s lets a login in with every GPU open %s.", key, when);

	fix_by_unsetting(doctor, finding, key);
}

void check_settings(struct doctor *doctor)
{
	CLEANUP(assignments_free) struct assignments assignments = {0};
	const struct pam_entry *line = doctor->ours[PHASE_SESSION] ?: doctor->ours[PHASE_ACCOUNT];
	const struct settings *settings = &doctor->settings;
	const size_t before = findings_count(&doctor->findings, LEVEL_FAULT);
	struct error error;

	int r = settings_of_entry(doctor, line, &doctor->settings, &error);
	assignments_read(doctor, &assignments);
	if (r != -EPERM)
		check_assignments(doctor, &assignments);
	if (r < 0 && findings_count(&doctor->findings, LEVEL_FAULT) == before)
		report_file(doctor, r, &error);
	if (doctor->live)
		check_admins_exist(doctor, &assignments);

	check_fails_open(doctor, "action_adopt_failure", settings->action_adopt_failure != ACTION_DENY,
			 "if it cannot be confined");
	check_fails_open(doctor, "action_generic_failure", settings->action_generic_failure != ACTION_DENY,
			 "if the scheduler cannot be asked");
	check_fails_open(doctor, "action_unknown", settings->action_unknown == ACTION_ALLOW,
			 "if the user has several jobs");
}
