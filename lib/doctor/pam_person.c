#include "doctor/pam_person.h"

#include <string.h>

#define ORDINARY_UID 1000

static bool list_holds(const char *list, const char *separators, const char *word, size_t length)
{
	while (*list) {
		size_t span = strcspn(list, separators);

		if (span == length && strncmp(list, word, length) == 0)
			return true;
		list += span + (list[span] != '\0');
	}
	return false;
}

/* `groups` is pam_succeed_if's a:b:c. */
static bool is_in_group(const struct pam_person *person, const char *groups)
{
	while (*groups) {
		size_t span = strcspn(groups, ":");
		bool of_admins = list_holds(person->settings->admins, PAM_GROUP_SEPARATORS, groups, span);

		if (of_admins ? person->kind == PERSON_ADMIN : person->listed)
			return true;
		groups += span + (groups[span] != '\0');
	}
	return false;
}

static bool uid_compares(const struct pam_person *person, const char *test, uint64_t number)
{
	bool is_root = person->kind == PERSON_ROOT;

	/* Of an ordinary user we know only that the uid is no system account's. */
	if (!is_root && number > ORDINARY_UID)
		return person->listed;
	uint64_t uid = is_root ? 0 : ORDINARY_UID + 1;
	if (text_equal(test, "eq") || text_equal(test, "="))
		return uid == number;
	if (text_equal(test, "ne") || text_equal(test, "!="))
		return uid != number;
	if (text_equal(test, "<") || text_equal(test, "<="))
		return uid < number + (test[1] == '=');
	if (text_equal(test, ">") || text_equal(test, ">="))
		return uid + (test[1] == '=') > number;
	return person->listed;
}

static bool condition_holds(const struct pam_person *person, const char *field, const char *test, const char *value)
{
	bool is_user = text_equal(field, "user") || text_equal(field, "login");
	bool negated = text_equal(test, "!=") || text_after(test, "not");
	bool by_name =
		text_equal(test, "=") || text_equal(test, "!=") || text_equal(test, "in") || text_equal(test, "notin");
	uint64_t number;

	if (text_equal(field, "uid") && text_to_number(value, UINT32_MAX, &number) == 0)
		return uid_compares(person, test, number);
	if (is_user && strstr(test, "ingroup"))
		return is_in_group(person, value) != negated;
	if (is_user && by_name && person->kind == PERSON_ROOT)
		return list_holds(value, ":", "root", strlen("root")) != negated;
	if (is_user && by_name)
		return (person->listed && !text_equal(value, "root")) != negated;
	if (text_equal(field, "service") && by_name)
		return list_holds(value, ":", person->service, strlen(person->service)) != negated;
	return person->listed;
}

static int succeed_if_answer(const struct pam_person *person, const struct pam_entry *entry)
{
	const char *words[3];
	size_t count = 0;

	FOR_EACH(word, &entry->arguments) {
		if (text_after(*word, "quiet") || text_equal(*word, "debug") || text_equal(*word, "use_uid") ||
		    text_equal(*word, "audit"))
			continue;
		words[count++] = *word;
		if (count < LENGTH(words))
			continue;
		if (!condition_holds(person, words[0], words[1], words[2]))
			return PAM_AUTH_ERR;
		count = 0;
	}
	return count == 0 ? PAM_SUCCESS : PAM_SERVICE_ERR;
}

static int our_answer(const struct pam_person *person)
{
	if (person->module_missing)
		return PAM_MODULE_UNKNOWN;
	if (person->kind == PERSON_ROOT || !person->settings->enforce)
		return PAM_IGNORE;
	if (person->has_job || person->kind == PERSON_ADMIN)
		return PAM_SUCCESS;
	return person->settings->action_no_jobs == ACTION_IGNORE ? PAM_IGNORE : PAM_PERM_DENIED;
}

static int slurm_answer(const struct pam_person *person, const struct pam_entry *entry)
{
	if (person->kind == PERSON_ROOT)
		return PAM_IGNORE;
	if (person->has_job)
		return PAM_SUCCESS;
	return strings_contain(&entry->arguments, "action_no_jobs=ignore") ? PAM_IGNORE : PAM_PERM_DENIED;
}

int pam_person_answer(const struct pam_person *person, const struct pam_entry *entry)
{
	bool is_local = person->kind != PERSON_DIRECTORY;

	if (strchr(entry->module, '\r'))
		return PAM_MODULE_UNKNOWN;
	if (pam_entry_is(entry, PAM_OUR_MODULE))
		return our_answer(person);
	if (pam_entry_is(entry, PAM_SLURM_MODULE))
		return slurm_answer(person, entry);
	if (pam_entry_is(entry, "pam_succeed_if.so"))
		return succeed_if_answer(person, entry);
	if (pam_entry_is(entry, "pam_deny.so"))
		return PAM_AUTH_ERR;
	if (pam_entry_is(entry, "pam_access.so") || pam_entry_is(entry, "pam_listfile.so"))
		return person->listed ? PAM_SUCCESS : PAM_PERM_DENIED;
	if (pam_entry_is(entry, "pam_localuser.so"))
		return is_local ? PAM_SUCCESS : PAM_PERM_DENIED;
	if (pam_entry_is(entry, "pam_usertype.so"))
		return strings_contain(&entry->arguments, "issystem") == (person->kind == PERSON_ROOT) ? PAM_SUCCESS
												       : PAM_AUTH_ERR;
	if (pam_entry_is(entry, "pam_sss.so") || pam_entry_is(entry, "pam_ldap.so") ||
	    pam_entry_is(entry, "pam_winbind.so"))
		return is_local ? PAM_USER_UNKNOWN : PAM_SUCCESS;
	return PAM_SUCCESS;
}

static int answer_for_person(const struct pam_entry *entry, void *person)
{
	return pam_person_answer(person, entry);
}

struct pam_outcome pam_person_walk(const struct pam_person *person, const struct pam_stack *stack)
{
	struct pam_person context = *person;

	return pam_walk(stack, answer_for_person, &context);
}
