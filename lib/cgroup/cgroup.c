#include "cgroup/cgroup.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"

#define CGROUP_LIST_MAX (64 << 10)

int cgroups_add(struct cgroups *cgroups, const struct cgroup *cgroup)
{
	struct cgroup *slot = LIST_ADD(cgroups);

	if (!slot)
		return -ENOMEM;
	*slot = *cgroup;
	return 0;
}

void cgroups_free(struct cgroups *cgroups)
{
	free(cgroups->items);
	*cgroups = (struct cgroups){0};
}

bool cgroup_is_v2(const struct cgroup *cgroup)
{
	return !*cgroup->controllers;
}

bool cgroup_bears_on_devices(const struct cgroup *cgroup)
{
	return cgroup_is_v2(cgroup) || text_equal(cgroup->controllers, "name=systemd") ||
	       text_equal(cgroup->controllers, "devices");
}

int cgroups_parse(char *text, struct cgroups *ret)
{
	for (char *line; (line = text_next(&text, "\n"));) {
		struct cgroup cgroup = {0};

		(void)strsep(&line, ":");
		const char *controllers = strsep(&line, ":");
		if (!line || *line != '/')
			return -EBADMSG;
		if (TEXT_COPY(cgroup.controllers, controllers) < 0 || TEXT_COPY(cgroup.path, line) < 0)
			return -ENAMETOOLONG;
		if (cgroups_add(ret, &cgroup) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Whether a comma-separated list has `word`, which may itself run on into a comma. */
static bool has_word(const char *list, const char *word)
{
	size_t length = strcspn(word, ",");

	for (const char *p = list; p; p = strchr(p, ',') ? strchr(p, ',') + 1 : NULL)
		if (strcspn(p, ",") == length && strncmp(p, word, length) == 0)
			return true;
	return false;
}

/* The kernel writes a blank or a backslash in a mount's path as three octal digits. */
static char *unescape(char *path)
{
	char *out = path;

	for (const char *in = path; *in; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return path;
}

static void resolve_in_mount(struct cgroups *cgroups, char *line)
{
	char *tail = strstr(line, " - cgroup");

	if (!tail)
		return;
	*tail = '\0';
	tail += strlen(" - ");
	bool v2 = text_equal(strsep(&tail, " "), "cgroup2");
	(void)strsep(&tail, " "); /* the source; the options are left */
	for (int i = 0; i < 3; i++)
		(void)strsep(&line, " ");
	char *root = strsep(&line, " "), *mount_point = strsep(&line, " ");
	if (!tail || !mount_point)
		return;
	unescape(mount_point);
	size_t hidden = text_equal(unescape(root), "/") ? 0 : strlen(root);

	/* In a container only a part of the hierarchy, from `root` down, may be mounted. */
	FOR_EACH(cgroup, cgroups) {
		if (*cgroup->dir || v2 != cgroup_is_v2(cgroup) || (!v2 && !has_word(tail, cgroup->controllers)))
			continue;
		if (!path_is_within(cgroup->path, root) || path_is_within(cgroup->path, "/.."))
			continue;
		const char *rest = text_equal(cgroup->path, "/") ? "" : cgroup->path + hidden;
		if (TEXT_FORMAT(cgroup->dir, "%s%s", mount_point, rest) < 0)
			cgroup->dir[0] = '\0';
	}
}

static bool is_resolved(const struct cgroups *cgroups)
{
	FOR_EACH(cgroup, cgroups)
		if (!*cgroup->dir)
			return false;
	return true;
}

int cgroups_resolve(struct cgroups *cgroups, FILE *mountinfo)
{
	CLEANUP(free_text) char *line = NULL;
	size_t size = 0, kept = 0;

	/* The cgroups were mounted early, and a busy node has hundreds of mounts after them. */
	while (!is_resolved(cgroups) && getline(&line, &size, mountinfo) >= 0)
		resolve_in_mount(cgroups, text_trim(line));
	if (!is_resolved(cgroups) && !feof(mountinfo))
		return -EIO;
	FOR_EACH(cgroup, cgroups)
		if (*cgroup->dir)
			cgroups->items[kept++] = *cgroup;
	cgroups->count = kept;
	return 0;
}

static int read_membership(pid_t pid, struct cgroups *ret, struct error *error)
{
	CLEANUP(free_text) char *text = NULL;
	char path[64] = "/proc/self/cgroup";

	if (pid)
		(void)TEXT_FORMAT(path, "/proc/%d/cgroup", pid);
	int r = (int)file_read(path, CGROUP_LIST_MAX, &text);
	if (r >= 0)
		r = cgroups_parse(text, ret);
	return r < 0 ? error_system(error, r, "cannot read %s", path) : 0;
}

int cgroups_of_process(pid_t pid, struct cgroups *ret, struct error *error)
{
	int r = read_membership(pid, ret, error);

	if (r < 0)
		return r;
	CLEANUP(close_file) FILE *mountinfo = fopen("/proc/self/mountinfo", "re");
	r = mountinfo ? cgroups_resolve(ret, mountinfo) : -errno;
	return r < 0 ? error_system(error, r, "cannot read /proc/self/mountinfo") : 0;
}

bool cgroup_has(const struct cgroup *cgroup, const char *controller)
{
	return has_word(cgroup->controllers, controller);
}

struct cgroup *cgroups_find(const struct cgroups *cgroups, const char *controller)
{
	FOR_EACH(cgroup, cgroups)
		if (cgroup_has(cgroup, controller))
			return cgroup;
	return NULL;
}

struct cgroup *cgroups_for(const struct cgroups *cgroups, const char *controller)
{
	struct cgroup *v1 = cgroups_find(cgroups, controller);

	return v1 ? v1 : cgroups_find(cgroups, "");
}

struct cgroup *cgroups_for_tracking(const struct cgroups *cgroups)
{
	struct cgroup *best = cgroups_for(cgroups, "freezer");

	if (!best)
		best = cgroups_find(cgroups, "name=systemd");
	return best || cgroups->count == 0 ? best : cgroups->items;
}

static bool is_within(const struct cgroups *membership, const struct cgroup *cgroup)
{
	const struct cgroup *actual = cgroups_find(membership, cgroup->controllers);

	return actual && path_is_within(actual->path, cgroup->path);
}

int cgroups_enter(const struct cgroups *cgroups, struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups membership = {0};
	int r = read_membership(0, &membership, error);

	FOR_EACH(cgroup, cgroups)
		if (r == 0 && !is_within(&membership, cgroup))
			r = cgroup_move(cgroup, 0, error);
	return r;
}

int cgroups_verify(const struct cgroups *cgroups, pid_t pid, struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups membership = {0};
	int r = read_membership(pid, &membership, error);

	if (r < 0)
		return r;
	if (cgroups->count == 0)
		return error_set(error, ENOENT, "the job has no cgroup");
	FOR_EACH(cgroup, cgroups)
		if (!is_within(&membership, cgroup))
			return error_set(error, EPERM, "the kernel does not show the process in %s", cgroup->dir);
	return 0;
}

int cgroup_at(const struct cgroup *from, struct cgroup *ret, const char *format, ...)
{
	struct cgroup other = *from;
	char path[PATH_SIZE];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length < 0 || (size_t)length >= sizeof(path))
		return -ENAMETOOLONG;

	/* Up to the common ancestor, then down. */
	if (text_equal(other.path, "/"))
		other.path[0] = '\0';
	while (*other.path && !path_is_within(path, other.path)) {
		if (!text_equal(path_name(other.path), path_name(other.dir)))
			return -ENOENT; /* above what is mounted */
		path_to_parent(other.path);
		path_to_parent(other.dir);
	}
	if (TEXT_APPEND(other.dir, "%s", text_equal(path, "/") ? "" : path + strlen(other.path)) < 0)
		return -ENAMETOOLONG;
	(void)TEXT_COPY(other.path, *path ? path : "/");
	other.inode = 0;
	*ret = other;
	return 0;
}

void cgroup_top(const struct cgroup *from, struct cgroup *ret)
{
	struct cgroup top = *from;

	while (strlen(top.path) > 1 && text_equal(path_name(top.path), path_name(top.dir))) {
		path_to_parent(top.path);
		path_to_parent(top.dir);
	}
	if (!*top.path)
		(void)TEXT_COPY(top.path, "/");
	top.inode = 0;
	top.ours = false;
	*ret = top;
}

int cgroup_make_own(const struct cgroup *from, const char *name, struct cgroup *ret, struct error *error)
{
	struct cgroup top;

	cgroup_top(from, &top);
	int r = cgroup_at(&top, ret, "%s/" OWN_CGROUPS "/%s", text_equal(top.path, "/") ? "" : top.path, name);
	if (r == 0)
		r = directory_make(ret->dir, 0755);
	if (r < 0)
		return error_system(error, r, "cannot make the cgroup %s/" OWN_CGROUPS "/%s", top.dir, name);
	ret->ours = true;
	return 0;
}

int cgroup_move(const struct cgroup *cgroup, pid_t pid, struct error *error)
{
	int r = attribute_write(cgroup->dir, "cgroup.procs", "%d", pid);

	return r < 0 ? error_system(error, r, "cannot enter the cgroup %s", cgroup->dir) : 0;
}
