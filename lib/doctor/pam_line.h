/* The syntax of one line of a PAM file, as libpam reads it. */
#pragma once

#include <security/_pam_types.h>

#define PAM_ANSWERS _PAM_RETURN_VALUES

/* What a control does with a module's answer. A positive number skips so many entries. */
enum pam_action {
	PAM_DO_IGNORE = 0,
	PAM_DO_OK = -1,
	PAM_DO_DONE = -2,
	PAM_DO_BAD = -3,
	PAM_DO_DIE = -4,
	PAM_DO_RESET = -5,
};

/*
 * Cuts the next line from *rest in place, joining continuations and dropping the comment, and adds the lines that
 * it took to *number. NULL if the text ends in a continuation. *rest is NULL after the last line.
 */
char *pam_line_next(char **rest, unsigned *number);

/* Cuts the next word, or "[bracketed words]", from *rest in place. NULL when none is left. */
char *pam_line_word(char **rest);

/* The action for each answer. A control that is malformed or NULL fails them all. */
void pam_control_parse(const char *control, int actions[PAM_ANSWERS]);

/* The word for an action that is no jump. */
const char *pam_action_name(int action);
