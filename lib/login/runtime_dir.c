#include "login/runtime_dir.h"

#include <errno.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "login/record.h"

#define RUNTIME_DIR_FORMAT STATE_DIR "/runtime/%s"
#define RUNTIME_DIR_LIMITS "size=256m,nr_inodes=64k"

/* The mount point itself is root's. */
static bool is_mounted(const char *path, uid_t owner)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_uid == owner;
}

int runtime_dir_provide(const struct job *job, gid_t gid, struct deadline deadline, char ret[PATH_SIZE],
			struct error *error)
{
	char options[128];

	(void)text_format(ret, PATH_SIZE, RUNTIME_DIR_FORMAT, job->id);
	if (is_mounted(ret, job->uid))
		return 0;
	CLEANUP(close_fd) int lock = record_lock(job->id, deadline, error);
	if (lock < 0)
		return lock;
	if (is_mounted(ret, job->uid))
		return 0;

	(void)TEXT_FORMAT(options, "mode=0700,uid=%u,gid=%u," RUNTIME_DIR_LIMITS, job->uid, gid);
	int r = directory_make(ret, 0700);
	if (r == 0 && mount("tmpfs", ret, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0)
		r = -errno;
	return r < 0 ? error_system(error, r, "cannot mount the runtime directory %s", ret) : 0;
}

void runtime_dir_remove(const char *job_id)
{
	char path[PATH_SIZE];

	(void)TEXT_FORMAT(path, RUNTIME_DIR_FORMAT, job_id);
	while (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
		continue;
	/* This also undoes the mounts on it in other namespaces. */
	rmdir(path);
}
