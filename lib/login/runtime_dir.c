#include "login/runtime_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "login/record.h"

#define USERS_DIR STATE_DIR "/users"
#define LINKS_DIR STATE_DIR "/runtime" /* root's note of each directory, by job */
#define LIMITS "size=256m,nr_inodes=64k"
#define LOCK_MILLISECONDS 10000

static bool is_mount_point(const char *path)
{
	struct stat own, parents;
	char parent[PATH_SIZE];

	(void)TEXT_COPY(parent, path);
	path_to_parent(parent);
	return lstat(path, &own) == 0 && stat(parent, &parents) == 0 && own.st_dev != parents.st_dev;
}

/* The user may swap the name for a link at any moment, so the mount goes on the directory that was opened. */
static int mount_tmpfs(const char *path, const char *options)
{
	if (is_mount_point(path))
		return 0;
	unlink(path);
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return -errno;
	CLEANUP(close_fd) int before = open(".", O_PATH | O_CLOEXEC);
	CLEANUP(close_fd) int dir = before < 0 ? -1 : open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir < 0 || fchdir(dir) < 0)
		return -errno;
	int r = mount("tmpfs", ".", "tmpfs", MS_NOSUID | MS_NODEV, options) < 0 ? -errno : 0;
	return fchdir(before) < 0 ? -errno : r;
}

static void unmount(const char *path)
{
	while (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
		continue;
	/* This also undoes the mounts on it in other namespaces. */
	rmdir(path);
}

int runtime_dir_provide(const struct job *job, gid_t gid, struct deadline deadline, char ret[PATH_SIZE],
			struct error *error)
{
	char parent[PATH_SIZE], link[PATH_SIZE], options[128];

	/* Release 0.1.0 mounted it in the link's place. A job from before the upgrade keeps that one. */
	(void)TEXT_FORMAT(link, LINKS_DIR "/%s", job->id);
	if (is_mount_point(link))
		return text_format(ret, PATH_SIZE, "%s", link);

	/* The paths of sockets in it must stay short, so a server's name after the job's number is left out. */
	(void)TEXT_FORMAT(parent, USERS_DIR "/%u", job->uid);
	(void)text_format(ret, PATH_SIZE, "%s/%.*s", parent, (int)strcspn(job->id, "."), job->id);
	if (is_mount_point(parent) && is_mount_point(ret))
		return 0;
	CLEANUP(close_fd) int lock = record_lock(parent, deadline, error);
	if (lock < 0)
		return lock;

	(void)TEXT_FORMAT(options, "mode=0700,uid=%u,gid=%u," LIMITS, job->uid, gid);
	int r = directory_make(LINKS_DIR, 0755);
	if (r == 0 && symlink(ret, link) < 0 && errno != EEXIST)
		r = -errno;
	if (r == 0)
		r = directory_make(USERS_DIR, 0755);
	if (r == 0)
		r = mount_tmpfs(parent, options);
	if (r == 0)
		r = mount_tmpfs(ret, options);
	return r < 0 ? error_system(error, r, "cannot mount the runtime directory %s", ret) : 0;
}

static bool follow(const char *link, char ret[PATH_SIZE])
{
	ssize_t length = readlink(link, ret, PATH_SIZE - 1);

	ret[length < 0 ? 0 : length] = '\0';
	return length > 0;
}

void runtime_dir_remove(const char *job_id)
{
	CLEANUP(strings_free) struct strings links = {0};
	char link[PATH_SIZE], path[PATH_SIZE], parent[PATH_SIZE];
	struct error unused;

	(void)TEXT_FORMAT(link, LINKS_DIR "/%s", job_id);
	if (!follow(link, path)) {
		unmount(link); /* as 0.1.0 made it */
		return;
	}
	(void)TEXT_COPY(parent, path);
	path_to_parent(parent);
	CLEANUP(close_fd) int lock = record_lock(parent, deadline_in(LOCK_MILLISECONDS), &unused);
	unmount(path);

	bool is_last = lock >= 0 && paths_matching(&links, LINKS_DIR "/*") == 0;
	FOR_EACH(other, &links)
		if (!text_equal(*other, link) && follow(*other, path) && path_is_within(path, parent))
			is_last = false;
	if (is_last)
		unmount(parent);
	/* Last, so that a sweep can finish the work if we are killed. */
	unlink(link);
}

int runtime_dir_redirect(uid_t uid)
{
	char link[PATH_SIZE], target[PATH_SIZE];

	(void)TEXT_FORMAT(link, USERS_DIR "/%u", uid);
	(void)TEXT_FORMAT(target, "/run/user/%u", uid);
	int r = directory_make(USERS_DIR, 0755);
	return r == 0 && symlink(target, link) < 0 ? -errno : r;
}
