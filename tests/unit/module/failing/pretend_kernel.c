#include "pretend_kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "fault.h"

static bool exists(const char *path)
{
	return REAL(access)(path, F_OK) == 0;
}

static int touch(const char *path)
{
	return REAL(close)(REAL(open64)(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
}

/* Whether the login is in a job, and its line of /proc/self/cgroup. */
static bool find_membership(char line[PATH_SIZE])
{
	CLEANUP(globfree64) glob64_t found = {0};
	struct stat64 status;

	(void)text_format(line, PATH_SIZE, "0::/system.slice/ssh.service\n");
	if (exists("." MOVES_ARE_LOST))
		return false;
	(void)REAL(glob64)("." CGROUPS "/job_*" LOGINS_BELOW_JOB "/cgroup.procs", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (REAL(stat64)(found.gl_pathv[i], &status) < 0 || status.st_size == 0)
			continue;
		path_to_parent(found.gl_pathv[i]);
		(void)text_format(line, PATH_SIZE, "0::%s\n", found.gl_pathv[i] + strlen("." CGROUPS));
		return true;
	}
	return false;
}

static int open_membership(void)
{
	char line[PATH_SIZE];
	int fd = memfd_create("cgroup", MFD_CLOEXEC);

	(void)find_membership(line);
	if (pwrite(fd, line, strlen(line), 0) < 0)
		abort();
	return fd;
}

static const char *redirect(const char *path, bool writes, char pretended[PATH_SIZE])
{
	(void)text_format(pretended, PATH_SIZE, ".%s", path);
	if (path_is_within(path, "/proc"))
		return writes || exists(pretended) ? pretended : path;
	return path_is_within(path, "/sys") ? pretended : path;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int open64(const char *path, int flags, ...)
{
	char own[32], pretended[PATH_SIZE];
	va_list arguments;

	va_start(arguments, flags);
	const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
	va_end(arguments);
	if (fault_strikes("open64", EMFILE))
		return -1;

	(void)TEXT_FORMAT(own, "/proc/%d/cgroup", getpid());
	if (text_equal(path, "/proc/self/cgroup") || text_equal(path, own))
		return open_membership();
	return REAL(open64)(redirect(path, (flags & O_ACCMODE) != O_RDONLY, pretended), flags, mode);
}

FILE *fopen64(const char *path, const char *mode)
{
	char pretended[PATH_SIZE];

	return fault_strikes("fopen64", EMFILE) ? NULL : REAL(fopen64)(redirect(path, *mode != 'r', pretended), mode);
}

int access(const char *path, int mode)
{
	const int before = errno;
	char line[PATH_SIZE];

	if (fault_strikes("access", ENOMEM))
		return -1;
	if (!text_equal(path, FOREIGN_GPU))
		return REAL(access)(path, mode);
	const bool is_closed = find_membership(line) && !exists("." FILTER_IS_OFF);
	errno = is_closed ? EPERM : before;
	return is_closed ? -1 : 0;
}

/* The set-group-ID bit marks a mount point. */
int mount(const char *source, const char *target, const char *type, unsigned long flags, const void *options)
{
	(void)source, (void)type, (void)flags, (void)options;
	return fault_strikes("mount", ENOMEM) ? -1 : REAL(chmod)(target, S_ISGID | 0700);
}

/* A directory also looks as if it had not changed for a while, so that a listing of it is remembered. */
static int disguise(int r, struct stat64 *status)
{
	if (r == 0 && S_ISDIR(status->st_mode))
		status->st_ctim.tv_sec -= 60;
	if (r == 0 && (status->st_mode & S_ISGID))
		status->st_dev = status->st_ino;
	return r;
}

int stat64(const char *path, struct stat64 *ret)
{
	return fault_strikes("stat64", ENOMEM) ? -1 : disguise(REAL(stat64)(path, ret), ret);
}

int lstat64(const char *path, struct stat64 *ret)
{
	return fault_strikes("lstat64", ENOMEM) ? -1 : disguise(REAL(lstat64)(path, ret), ret);
}

int setns(int fd, int type)
{
	(void)type;
	return fault_strikes("setns", ENOMEM) || REAL(fcntl64)(fd, F_GETFD) < 0 ? -1 : touch("." NAMESPACE_JOINED);
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *cpus)
{
	(void)pid, (void)size, (void)cpus;
	return fault_strikes("sched_setaffinity", ENOMEM) ? -1 : touch("." AFFINITY_SET);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
