#include "doctor/pam_block.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "doctor/pam_settings.h"

#define BEGIN "# BEGIN gpu-adopt"
#define END "# END gpu-adopt"
#define END_UNTERMINATED END " (the file had no final newline)"
#define WAS "# was: "
#define GAP "# gpu-adopt gap\n"

size_t pam_text_line_length(const char *text)
{
	size_t length = strcspn(text, "\n");

	return length + (text[length] == '\n');
}

void pam_block_print(FILE *out, const char *type, const char *arguments, const struct strings *admins)
{
	size_t jump = admins->count + 2;

	(void)fputs(BEGIN ": if the module refuses or is missing, only root and admins go on\n", out);
	(void)fprintf(out, "%s [success=%zu ignore=%zu default=ignore] " PAM_OUR_MODULE "%s\n", type, jump, jump,
		      arguments);
	(void)fprintf(out, "%s [success=%zu default=ignore] pam_succeed_if.so quiet uid eq 0\n", type, --jump);
	/* A line for each group: "ingroup a:b" needs Linux-PAM 1.4. */
	FOR_EACH(group, admins)
		(void)fprintf(out, "%s [success=%zu default=ignore] pam_succeed_if.so quiet user ingroup %s\n", type,
			      --jump, *group);
	(void)fprintf(out, "%s requisite pam_deny.so\n" END "\n", type);
}

void pam_block_print_fence(FILE *out)
{
	(void)fputs(BEGIN ": ordinary users' commands run inside the fence, or not at all\n"
			  "session [success=2 ignore=2 default=ignore] " PAM_OUR_MODULE " " PAM_FENCE_ONLY "\n"
			  "session [success=1 default=ignore] pam_succeed_if.so quiet uid < 1000\n"
			  "session requisite pam_deny.so\n" END "\n",
		    out);
}

void pam_block_print_stand_in(FILE *out, const char *type, const struct pam_entry *old, const char *text, size_t length,
			      const char *service, bool except_root)
{
	int action = old->actions[PAM_SUCCESS];

	(void)fputs(BEGIN ": a stand-in keeps the old line's place in the stack\n", out);
	for (const char *line = text; line < text + length; line += pam_text_line_length(line))
		(void)fprintf(out, WAS "%.*s\n", (int)strcspn(line, "\n"), line);
	if (action > 0)
		(void)fprintf(out, "%s [success=%d", type, action);
	else
		(void)fprintf(out, "%s [success=%s", type, pam_action_name(action));
	/* Other services may include this file, and our module does not guard them. */
	(void)fprintf(out, " default=ignore] pam_succeed_if.so quiet service = %s%s\n" END "\n", service,
		      except_root && action != PAM_DO_OK ? " uid ne 0" : "");
}

/* Whether a line inside a block is of our making. One that an admin has put there is kept. */
static bool is_ours(const char *line)
{
	return strstr(line, PAM_OUR_MODULE) || strstr(line, "pam_succeed_if.so") || strstr(line, "pam_deny.so");
}

static bool is_continued(char *line)
{
	const char *trimmed = text_trim(line);

	return *trimmed && !strchr(trimmed, '#') && trimmed[strlen(trimmed) - 1] == '\\';
}

int pam_blocks_undo(FILE *out, const char *path, const char *text, struct error *error)
{
	CLEANUP(free_text) char *copy = strdup(text);
	bool unterminated = false, continued = false;
	unsigned number = 0, begun = 0;

	if (!copy)
		return error_system(error, ENOMEM, "cannot read %s", path);
	for (char *rest = copy; rest && *rest;) {
		char *line = strsep(&rest, "\n");
		const char *was = begun ? text_after(line, WAS) : NULL;
		bool begins = text_after(line, BEGIN), ends = text_after(line, END);

		number++;
		if (begins && begun)
			break;
		unterminated = !rest || text_equal(line, END_UNTERMINATED);
		if (was) {
			(void)fprintf(out, "%s\n", was);
		} else if (begins || (begun && (ends || continued || is_ours(line)))) {
			(void)fputs(GAP, out);
			continued = is_continued(line);
		} else {
			(void)fprintf(out, "%s\n", line);
		}
		if (begins || ends)
			begun = begins ? number : 0;
	}
	if (begun)
		return error_set(error, EINVAL, "%s:%u: this block has no end.\n  Add the line \"" END "\" after it.",
				 path, begun);
	return unterminated;
}

bool pam_block_is_gap(const char *line)
{
	return text_after(line, GAP);
}

int pam_blocks_unterminate(char **text)
{
	size_t length = strlen(*text);
	char *longer;

	if (length == 0)
		return 0;
	(*text)[length - 1] = '\0';

	/* A line appended later must not run into our marker, so the marker keeps its newline and says so. */
	const char *newline = strrchr(*text, '\n');
	if (!newline || !text_equal(newline + 1, END))
		return 0;
	if (asprintf(&longer, "%.*s\n" END_UNTERMINATED "\n", (int)(newline - *text), *text) < 0)
		return -ENOMEM;
	free(*text);
	*text = longer;
	return 0;
}
