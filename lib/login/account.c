#include "login/account.h"

#include <errno.h>
#include <grp.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"

#define FIRST_USER_UID 1000
#define GROUP_ENTRY_MAX (16 << 20)
#define GROUPS_MAX 65536

/* Older sites begin their users at 500. */
static uint64_t first_user_uid(void)
{
	CLEANUP(free_text) char *text = NULL;
	uint64_t uid = FIRST_USER_UID;

	/* A system account passes unconfined, so a failed read must not make one of a user. */
	ssize_t r = file_read(SYSTEM_ROOT "/etc/login.defs", 1 << 20, &text);
	if (r < 0)
		return r == -ENOENT ? uid : 0;
	for (char *rest = text, *line; (line = text_next(&rest, "\n"));) {
		const char *key = text_next(&line, " \t"), *value = text_next(&line, " \t\r\"");

		if (key && value && text_equal(key, "UID_MIN"))
			(void)text_to_number(value, UINT32_MAX, &uid);
	}
	return uid;
}

static bool is_local(const struct passwd *account)
{
	CLEANUP(close_file) FILE *file = fopen(SYSTEM_ROOT "/etc/passwd", "re");
	struct passwd entry, *found;
	char buffer[4096];

	while (file && fgetpwent_r(file, &entry, buffer, sizeof(buffer), &found) == 0)
		if (entry.pw_uid == account->pw_uid && text_equal(entry.pw_name, account->pw_name))
			return true;
	return false;
}

bool account_is_system(const struct passwd *account)
{
	if (account->pw_uid == 0)
		return true;
	return account->pw_uid < FIRST_USER_UID && account->pw_uid < first_user_uid() && is_local(account);
}

static int group_id(const char *name, gid_t *ret)
{
	for (size_t size = 4096; size <= GROUP_ENTRY_MAX; size *= 4) {
		CLEANUP(free_text) char *buffer = malloc(size);
		struct group group, *found = NULL;
		int r = buffer ? getgrnam_r(name, &group, buffer, size, &found) : ENOMEM;

		if (found)
			*ret = group.gr_gid;
		if (r != ERANGE)
			return found ? 0 : -ENOENT;
	}
	return -ERANGE;
}

static bool is_in_group(const struct passwd *account, const char *name)
{
	int count = GROUPS_MAX;
	bool is_member = false;
	gid_t wanted = 0;

	if (group_id(name, &wanted) < 0)
		return false;
	gid_t *groups = calloc(GROUPS_MAX, sizeof(*groups));
	if (groups && getgrouplist(account->pw_name, account->pw_gid, groups, &count) >= 0)
		while (!is_member && count-- > 0)
			is_member = groups[count] == wanted;
	free(groups);
	return is_member;
}

/* A name is a group's; with `users_too`, also a user's unless it begins with @. */
static bool is_listed(const struct passwd *account, const char *list, bool users_too)
{
	CLEANUP(free_text) char *copy = strdup(list);

	for (char *rest = copy, *name; (name = text_next(&rest, ", \t"));)
		if ((users_too && text_equal(name, account->pw_name)) || is_in_group(account, name + (*name == '@')))
			return true;
	return false;
}

bool account_is_admin(const struct passwd *account, const struct settings *settings)
{
	return is_listed(account, settings->admins, false);
}

bool account_is_exempt(const struct passwd *account, const struct settings *settings)
{
	return is_listed(account, settings->exempt, true);
}

bool account_is_fenced(const struct passwd *account, const struct settings *settings)
{
	if (!settings->fence || !settings->enforce)
		return false;
	return !account || !(account_is_system(account) || account_is_exempt(account, settings) ||
			     account_is_admin(account, settings));
}
