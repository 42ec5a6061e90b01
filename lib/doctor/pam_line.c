#include "doctor/pam_line.h"

#include <limits.h>
#include <string.h>

#include "base/list.h"
#include "base/text.h"

/* To libpam a carriage return is part of a word. */
#define BLANKS " \t"
#define CONTROL_BLANKS " \t\r\v\f"
#define UNSET INT_MIN

/* In the order of their codes. */
static const char *const answer_names[PAM_ANSWERS + 1] = {
	"success",
	"open_err",
	"symbol_err",
	"service_err",
	"system_err",
	"buf_err",
	"perm_denied",
	"auth_err",
	"cred_insufficient",
	"authinfo_unavail",
	"user_unknown",
	"maxtries",
	"new_authtok_reqd",
	"acct_expired",
	"session_err",
	"cred_unavail",
	"cred_expired",
	"cred_err",
	"no_module_data",
	"conv_err",
	"authtok_err",
	"authtok_recover_err",
	"authtok_lock_busy",
	"authtok_disable_aging",
	"try_again",
	"ignore",
	"abort",
	"authtok_expired",
	"module_unknown",
	"bad_item",
	"conv_again",
	"incomplete",
	[PAM_ANSWERS] = "default",
};

static const char *const action_names[] = {"ignore", "ok", "done", "bad", "die", "reset"};

static const struct {
	const char *name, *meaning;
} keywords[] = {
	{"required", "success=ok new_authtok_reqd=ok ignore=ignore default=bad"},
	{"requisite", "success=ok new_authtok_reqd=ok ignore=ignore default=die"},
	{"sufficient", "success=done new_authtok_reqd=done default=ignore"},
	{"optional", "success=ok new_authtok_reqd=ok default=ignore"},
};

char *pam_line_next(char **rest, unsigned *number)
{
	char *line = *rest;

	for (;;) {
		char *part = strsep(rest, "\n"), *end = part + strcspn(part, "#");
		bool has_comment = *end == '#';

		++*number;
		*end = '\0';
		while (end > part && strchr(BLANKS, end[-1]))
			end--;
		if (has_comment || end == part || end[-1] != '\\')
			return line;
		if (!*rest || !**rest)
			return NULL;
		memset(end - 1, ' ', (size_t)(*rest - (end - 1)));
	}
}

char *pam_line_word(char **rest)
{
	char *word = *rest + strspn(*rest, BLANKS), *from = word, *to = word;

	if (!*word)
		return NULL;
	if (*word == '[') {
		for (from++; *from && *from != ']'; from++) {
			if (text_after(from, "\\]"))
				from++;
			*to++ = *from;
		}
	} else {
		from = to = word + strcspn(word, BLANKS);
	}
	*rest = *from ? from + 1 : from;
	*to = '\0';
	return word;
}

/* Steps past the first name that the text begins with, and returns its index, or -1. */
static int take_name(const char **text, const char *const names[], size_t count)
{
	*text += strspn(*text, CONTROL_BLANKS);
	for (size_t i = 0; i < count; i++) {
		const char *after = names[i] ? text_after(*text, names[i]) : NULL;

		if (after) {
			*text = after + strspn(after, CONTROL_BLANKS);
			return (int)i;
		}
	}
	return -1;
}

static int take_action(const char **text)
{
	int index = take_name(text, action_names, LENGTH(action_names));
	uint64_t jump;

	if (index >= 0)
		return -index;
	return text_take_number(text, INT_MAX, &jump) == 0 && jump > 0 ? (int)jump : UNSET;
}

static void replace_unset(int actions[PAM_ANSWERS], int action)
{
	for (int i = 0; i < PAM_ANSWERS; i++)
		if (actions[i] == UNSET)
			actions[i] = action;
}

static bool parse_pairs(const char *text, int actions[PAM_ANSWERS])
{
	while (text[strspn(text, CONTROL_BLANKS)]) {
		int answer = take_name(&text, answer_names, LENGTH(answer_names));
		if (answer < 0 || *text++ != '=')
			return false;

		int action = take_action(&text);
		if (action == UNSET)
			return false;
		if (answer == PAM_ANSWERS)
			replace_unset(actions, action);
		else
			actions[answer] = action;
	}
	return true;
}

void pam_control_parse(const char *control, int actions[PAM_ANSWERS])
{
	for (size_t i = 0; control && i < LENGTH(keywords); i++)
		if (text_equal_nocase(control, keywords[i].name))
			control = keywords[i].meaning;
	for (int i = 0; i < PAM_ANSWERS; i++)
		actions[i] = UNSET;

	bool valid = control && parse_pairs(control, actions);
	for (int i = 0; i < PAM_ANSWERS; i++)
		if (!valid || actions[i] == UNSET)
			actions[i] = PAM_DO_BAD;
}

const char *pam_action_name(int action)
{
	return action_names[-action];
}
