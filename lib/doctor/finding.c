#include "doctor/finding.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/=:@"
#define APPENDED_FILE_MAX (64 << 20)

/* For a function whose last named parameter is `format`. */
#define FORMAT_INTO(array, format)                                                                                     \
	do {                                                                                                           \
		va_list arguments;                                                                                     \
		va_start(arguments, format);                                                                           \
		(void)vsnprintf(array, sizeof(array), format, arguments);                                              \
		va_end(arguments);                                                                                     \
	} while (0)

/* Messages quote files and logs, whose bytes must neither steer a terminal nor spoil the JSON. */
static void keep_printable(char *text)
{
	for (; *text; text++)
		if (*text == '\n' || *text == '\t')
			*text = ' ';
		else if (*text < ' ' || *text > '~')
			*text = '?';
}

struct finding *finding_add(struct findings *findings, enum level level, const char *id, const char *format, ...)
{
	struct finding *finding = LIST_ADD(findings);

	if (!finding) {
		findings->incomplete = true;
		finding = &findings->spare;
	}
	*finding = (struct finding){.level = level, .id = id};
	FORMAT_INTO(finding->message, format);
	keep_printable(finding->message);
	return finding;
}

/* Takes "FILE:LINE: " off the front of a text. */
static const char *take_place(char *text, const char **ret_file, uint64_t *ret_line)
{
	for (char *colon = text; (colon = strchr(colon, ':')); colon++) {
		const char *rest = colon + 1;
		uint64_t line;

		if (text_take_number(&rest, UINT32_MAX, &line) == 0 && text_after(rest, ": ")) {
			*colon = '\0';
			*ret_file = text;
			*ret_line = line;
			return rest + 2;
		}
	}
	return text;
}

struct finding *finding_add_error(struct findings *findings, enum level level, const char *id,
				  const struct error *error, const char *default_file)
{
	struct error copy = *error;
	char *advice = copy.text;
	uint64_t line = 0;
	const char *cause = take_place(strsep(&advice, "\n"), &default_file, &line);
	struct finding *finding =
		finding_add(findings, level, id, "%s%s", cause, *cause && cause[strlen(cause) - 1] == '.' ? "" : ".");

	finding_at(finding, default_file, (unsigned)line);
	if (advice && !text_after(text_trim(advice), "Fix: "))
		finding_advise(finding, "%s", text_trim(advice));
	fix_by_hand(finding);
	return finding;
}

void findings_skip(struct findings *findings, const char *format, ...)
{
	char text[sizeof(struct error)];

	FORMAT_INTO(text, format);
	keep_printable(text);
	if (!strings_contain(&findings->unchecked, text) && strings_add(&findings->unchecked, text) < 0)
		findings->incomplete = true;
}

size_t findings_count(const struct findings *findings, enum level level)
{
	size_t count = 0;

	FOR_EACH(finding, findings)
		count += finding->level == level;
	return count;
}

void findings_free(struct findings *findings)
{
	free(findings->items);
	strings_free(&findings->unchecked);
}

void finding_at(struct finding *finding, const char *file, unsigned line)
{
	(void)TEXT_COPY(finding->file, file);
	finding->line = line;
}

void finding_advise(struct finding *finding, const char *format, ...)
{
	char text[sizeof(finding->advice)];

	FORMAT_INTO(text, format);
	keep_printable(text);
	(void)TEXT_APPEND(finding->advice, "%s%s", *finding->advice ? " " : "", text);
}

const char *shell_quote(char buffer[QUOTED_SIZE], const char *text)
{
	if (*text && !text[strspn(text, PLAIN)])
		return text;
	(void)text_format(buffer, QUOTED_SIZE, "'");
	for (; *text; text++)
		(void)text_append(buffer, QUOTED_SIZE, *text == '\'' ? "'\\'%c" : "%c", *text);
	(void)text_append(buffer, QUOTED_SIZE, "'");
	return buffer;
}

void fix_run(struct finding *finding, const char *format, ...)
{
	char command[sizeof(finding->fix)];

	FORMAT_INTO(command, format);
	(void)TEXT_APPEND(finding->fix, "%s%s", *finding->fix ? " && " : "", command);
}

void fix_with_sed(struct finding *finding, const char *file, const char *script, ...)
{
	char text[1024];
	struct stat status;
	bool is_link = lstat(file, &status) == 0 && S_ISLNK(status.st_mode);

	FORMAT_INTO(text, script);
	fix_run(finding, "sed -Ei%s %s %s", is_link ? " --follow-symlinks" : "", QUOTED(text), QUOTED(file));
}

void fix_by_appending(struct finding *finding, const char *file, const char *line, ...)
{
	CLEANUP(free_text) char *old = NULL;
	ssize_t length = file_read(file, APPENDED_FILE_MAX, &old);
	char text[1024];

	FORMAT_INTO(text, line);
	if (length > 0 && old[length - 1] != '\n')
		fix_with_sed(finding, file, "$a %s", text);
	else
		fix_run(finding, "echo %s >>%s", QUOTED(text), QUOTED(file));
}

void fix_by_hand(struct finding *finding)
{
	fix_run(finding, "${EDITOR:-vi} +%u %s", finding->line ? finding->line : 1, QUOTED(finding->file));
}
