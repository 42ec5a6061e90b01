#include "doctor/setting.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"

static void add(struct assignments *assignments, const char *file, unsigned line, bool is_argument, const char *text)
{
	char *copy = strdup(text);
	struct assignment *assignment = copy ? LIST_ADD(assignments) : NULL;

	if (!assignment) {
		free(copy);
		return;
	}
	*assignment = (struct assignment){.line = line, .is_argument = is_argument, .text = copy};
	(void)TEXT_COPY(assignment->file, file);
	(void)TEXT_FORMAT(assignment->key, "%.*s", (int)strcspn(text, "= \t"), text);
}

void assignments_read(const struct doctor *doctor, struct assignments *ret)
{
	const char *path = ON_NODE(doctor, SETTINGS_FILE);
	CLEANUP(free_text) char *text = NULL;
	unsigned number = 0;

	(void)file_read(path, PAM_FILE_MAX, &text);
	for (char *rest = text, *line; (line = settings_next_line(&rest, &number));)
		add(ret, path, number, false, line);
	for (int phase = 0; phase < PHASE_COUNT; phase++)
		if (doctor->ours[phase])
			FOR_EACH(argument, &doctor->ours[phase]->arguments)
				add(ret, doctor->ours[phase]->file, doctor->ours[phase]->lines.first, true, *argument);
}

void assignments_free(struct assignments *assignments)
{
	FOR_EACH(assignment, assignments)
		free(assignment->text);
	free(assignments->items);
}

int settings_of_entry(const struct doctor *doctor, const struct pam_entry *entry, struct settings *ret,
		      struct error *error)
{
	return settings_load(ret, doctor->options.root, entry ? (int)entry->arguments.count : 0,
			     entry ? (const char *const *)entry->arguments.items : NULL, error);
}
