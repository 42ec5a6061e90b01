#include "login/choice.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "login/record.h"

#define CHOICES_DIR STATE_DIR "/use"
#define CHOICES_OPTIONS "mode=1777,size=1m,nr_inodes=16k"

static const char *choice_path(uid_t uid, char path[PATH_SIZE])
{
	(void)text_format(path, PATH_SIZE, CHOICES_DIR "/%u", uid);
	return path;
}

/* The mount point itself is not sticky. */
static bool is_mounted(void)
{
	struct stat status;

	return stat(CHOICES_DIR, &status) == 0 && (status.st_mode & S_ISVTX);
}

int choices_provide(struct deadline deadline, struct error *error)
{
	if (is_mounted())
		return 0;
	CLEANUP(close_fd) int lock = record_lock(CHOICE_NONE, deadline, error);
	if (lock < 0)
		return lock;
	int r = directory_make(CHOICES_DIR, 0755);
	if (r == 0 && !is_mounted() &&
	    mount("tmpfs", CHOICES_DIR, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, CHOICES_OPTIONS) < 0)
		r = -errno;
	return r < 0 ? error_system(error, r, "cannot mount " CHOICES_DIR) : 0;
}

void choice_read(uid_t uid, char ret[JOB_ID_SIZE])
{
	char path[PATH_SIZE];
	struct stat status;
	ssize_t length = 0;

	/* Through one descriptor, so that the owner and the text are those of the same link. */
	CLEANUP(close_fd) int fd = open(choice_path(uid, path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == uid)
		length = readlinkat(fd, "", ret, JOB_ID_SIZE);
	ret[length > 0 && length < JOB_ID_SIZE ? length : 0] = '\0';
}

int choice_write(const char *job_id, struct error *error)
{
	char path[PATH_SIZE];

	if (unlink(choice_path(getuid(), path)) < 0 && errno != ENOENT)
		return error_system(error, errno, "cannot remove %s", path);
	if (job_id && !is_mounted())
		return error_set(error, ENOENT,
				 "there is no " CHOICES_DIR " yet. It appears with the first SSH login.");
	return job_id && symlink(job_id, path) < 0 ? error_system(error, errno, "cannot make %s", path) : 0;
}

void choice_withdraw(uid_t uid, const char *job_id)
{
	char path[PATH_SIZE], chosen[JOB_ID_SIZE];

	choice_read(uid, chosen);
	if (text_equal(chosen, job_id))
		unlink(choice_path(uid, path));
}
