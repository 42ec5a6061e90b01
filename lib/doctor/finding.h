/*
 * What a check has to say. A fix is one line for a root shell, so that it can be pasted, and so that tests can run it.
 * Where only a person can tell what was meant, it opens an editor at the line.
 */
#pragma once

#include "base/error.h"
#include "base/file.h"

enum level {
	LEVEL_OK, /* with a fix, a tip */
	LEVEL_WARNING,
	LEVEL_FAULT, /* logins are not confined, or somebody is shut out; the health check drains the node */
};

struct finding {
	enum level level;
	const char *id;       /* GROUP.NAME, listed in docs/doctor.md */
	char file[PATH_SIZE]; /* or empty */
	unsigned line;        /* or 0 */
	char message[1024];
	char fix[4096];
	char advice[512]; /* what to know before running the fix */
};

struct findings {
	struct finding *items;
	size_t count;
	struct strings unchecked; /* what could not be looked at, and why */
	bool incomplete;          /* memory was short */
	struct finding spare;
};

/* The result is never NULL, and is valid until the next finding is added. */
struct finding *finding_add(struct findings *findings, enum level level, const char *id, const char *format, ...)
	PRINTF(4, 5);

/* From an error that reads "FILE:LINE: cause", perhaps with advice on a second line. The fix is to edit that place. */
struct finding *finding_add_error(struct findings *findings, enum level level, const char *id,
				  const struct error *error, const char *default_file);

void findings_skip(struct findings *findings, const char *format, ...) PRINTF(2, 3);
size_t findings_count(const struct findings *findings, enum level level);
void findings_free(struct findings *findings);

void finding_at(struct finding *finding, const char *file, unsigned line);
void finding_advise(struct finding *finding, const char *format, ...) PRINTF(2, 3);

/* Each of these adds a command to the fix, to run if the earlier ones succeed. */
void fix_run(struct finding *finding, const char *format, ...) PRINTF(2, 3);
void fix_with_sed(struct finding *finding, const char *file, const char *script, ...) PRINTF(3, 4);
void fix_by_appending(struct finding *finding, const char *file, const char *line, ...) PRINTF(3, 4);
void fix_by_hand(struct finding *finding); /* at the finding's file and line */

/* The text as one word for a shell. The result lasts to the end of the enclosing block. */
#define QUOTED(text) shell_quote((char[QUOTED_SIZE]){0}, text)
#define QUOTED_SIZE 2048
const char *shell_quote(char buffer[QUOTED_SIZE], const char *text);
