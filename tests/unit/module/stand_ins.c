/*
 * Linked into the tests' copy of the module, in place of what would consult or write to the real machine: its users
 * and groups, its log and its list of processes. Each works on a file of the scratch directory.
 */
#include <errno.h>
#include <grp.h>
#include <security/pam_ext.h>
#include <security/pam_modutil.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "slurm/daemon.h"

struct passwd *pam_modutil_getpwnam(pam_handle_t *pamh, const char *user)
{
	CLEANUP(close_file) FILE *file = fopen("nss/passwd", "re");
	struct passwd *entry = NULL;

	(void)pamh;
	while (file && (entry = fgetpwent(file)) && !text_equal(entry->pw_name, user))
		continue;
	return entry;
}

/* A file under nss/groups is a group, its inode is the gid, and it holds the name of the one member. */
int getgrnam_r(const char *name, struct group *group, char *buffer, size_t size, struct group **ret)
{
	struct stat status;

	*ret = NULL;
	if (text_format(buffer, size, "nss/groups/%s", name) == 0 && stat(buffer, &status) == 0) {
		*group = (struct group){.gr_gid = (gid_t)status.st_ino};
		*ret = group;
	}
	return 0;
}

int getgrouplist(const char *user, gid_t primary, gid_t *groups, int *count)
{
	CLEANUP(strings_free) struct strings paths = {0};
	struct stat status;
	char member[64];

	groups[0] = primary;
	*count = 1;
	(void)paths_matching(&paths, "nss/groups/*");
	FOR_EACH(path, &paths)
		if (attribute_read(".", *path, member, sizeof(member)) == 0 && text_equal(member, user) &&
		    stat(*path, &status) == 0)
			groups[(*count)++] = (gid_t)status.st_ino;
	return *count;
}

void pam_syslog(const pam_handle_t *pamh, int priority, const char *format, ...)
{
	CLEANUP(close_file) FILE *file = fopen("log", "ae");
	va_list arguments;

	(void)pamh, (void)priority;
	if (!file)
		return;
	va_start(arguments, format);
	(void)vfprintf(file, format, arguments);
	va_end(arguments);
	(void)fputc('\n', file);
}

/* The test itself passes for slurmd. */
int slurmd_find(const char *node, struct slurmd *ret)
{
	(void)node;
	*ret = (struct slurmd){0};
	return file_exists("slurmd-runs") ? process_read(getpid(), &ret->process) : -ESRCH;
}
