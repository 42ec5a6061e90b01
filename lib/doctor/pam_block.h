/*
 * The marked blocks that `enable` writes. They hold all that is needed to undo them, so no copy of the old file is
 * kept, and other edits to it survive.
 */
#pragma once

#include <stdio.h>

#include "doctor/pam_stack.h"

/* Our module's line, and the rescue for root and the admins' groups that it jumps over when all is well. */
void pam_block_print(FILE *out, const char *type, const char *arguments, const struct strings *admins);

/* The same for cron and atd. Without the module, the jobs of system accounts still run. */
void pam_block_print_fence(FILE *out);

/*
 * Keeps an old entry's `length` bytes of text as a comment, and prints a stand-in that does what the old entry did
 * for a user with a job. It keeps jumps right, and the short cut of a `sufficient` line, past pam_deny for instance.
 */
void pam_block_print_stand_in(FILE *out, const char *type, const struct pam_entry *old, const char *text, size_t length,
			      const char *service, bool except_root);

/*
 * Prints a file's text with its blocks undone. Each line that goes leaves a gap, so that line numbers stay true.
 * The output ends in a newline; the result is 1 if the original had none, else 0 or a negative errno.
 */
int pam_blocks_undo(FILE *out, const char *path, const char *text, struct error *error);

bool pam_block_is_gap(const char *line);

/* Ends an edited text so that pam_blocks_undo will know that the original had no final newline. */
int pam_blocks_unterminate(char **text);

/* The length of the text's first line, with its newline. */
size_t pam_text_line_length(const char *text);
