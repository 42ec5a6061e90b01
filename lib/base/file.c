#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

ssize_t fd_read_all(int fd, size_t max, struct deadline deadline, char **ret)
{
	CLEANUP(free_text) char *data = NULL;
	size_t size = 0, used = 0;

	for (;;) {
		if (used == size) {
			size = size ? size * 2 : 4096;
			char *larger = realloc(data, size + 1);
			if (!larger)
				return -ENOMEM;
			data = larger;
		}

		ssize_t n = read(fd, data + used, size - used);
		if (n == 0)
			break;
		if (n > 0) {
			used += (size_t)n;
			if (used > max)
				return -EFBIG;
			continue;
		}
		int r = errno == EAGAIN || errno == EINTR ? deadline_wait(deadline, fd, POLLIN) : -errno;
		if (r < 0)
			return r;
	}
	data[used] = '\0';
	*ret = data;
	data = NULL;
	return (ssize_t)used;
}

ssize_t file_read(const char *path, size_t max, char **ret)
{
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EINVAL;
	return fd_read_all(fd, max, (struct deadline){0}, ret);
}

int attribute_open(const char *dir, const char *name, int flags)
{
	char path[PATH_SIZE];

	if (TEXT_FORMAT(path, "%s/%s", dir, name) < 0)
		return -ENAMETOOLONG;
	int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

int attribute_read(const char *dir, const char *name, char *buffer, size_t size)
{
	CLEANUP(close_fd) int fd = attribute_open(dir, name, O_RDONLY);

	buffer[0] = '\0';
	if (fd < 0)
		return fd;
	ssize_t n = read(fd, buffer, size - 1);
	if (n < 0)
		return -errno;
	buffer[n > 0 && buffer[n - 1] == '\n' ? n - 1 : n] = '\0';
	return 0;
}

int attribute_write(const char *dir, const char *name, const char *format, ...)
{
	CLEANUP(close_fd) int fd = attribute_open(dir, name, O_WRONLY);
	va_list arguments;

	if (fd < 0)
		return fd;
	va_start(arguments, format);
	int written = vdprintf(fd, format, arguments);
	va_end(arguments);
	return written < 0 ? -errno : 0;
}

int fd_write_all(int fd, const char *data, size_t size)
{
	while (size > 0) {
		ssize_t n = write(fd, data, size);
		if (n < 0)
			return -errno;
		data += n;
		size -= (size_t)n;
	}
	return 0;
}

int file_replace(const char *path, mode_t mode, const void *data, size_t size)
{
	const char *name = path_name(path);
	char temporary[PATH_SIZE];

	if (TEXT_FORMAT(temporary, "%.*s.%s.XXXXXX", (int)(name - path), path, name) < 0)
		return -ENAMETOOLONG;
	CLEANUP(close_fd) int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return -errno;

	int r = fd_write_all(fd, data, size);
	if (r == 0 && (fchmod(fd, mode) < 0 || fsync(fd) < 0 || rename(temporary, path) < 0))
		r = -errno;
	if (r < 0)
		unlink(temporary);
	return r;
}

bool file_exists(const char *path)
{
	struct stat status;

	/* access(2) would fail for a device that the caller's cgroup denies. */
	return stat(path, &status) == 0;
}

static int make_one_directory(const char *path, mode_t mode)
{
	if (mkdir(path, mode) < 0)
		return errno == EEXIST ? 0 : -errno;
	return chmod(path, mode) < 0 ? -errno : 0;
}

int directory_make(const char *path, mode_t mode)
{
	char parent[PATH_SIZE];
	int r = make_one_directory(path, mode);

	if (r != -ENOENT || !*path)
		return r;
	for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		r = TEXT_FORMAT(parent, "%.*s", (int)(slash - path), path);
		if (r == 0)
			r = make_one_directory(parent, 0755);
		if (r < 0)
			return r;
	}
	return make_one_directory(path, mode);
}

int paths_matching(struct strings *ret, const char *format, ...)
{
	CLEANUP(free_text) char *pattern = NULL;
	CLEANUP(globfree) glob_t found = {0};
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&pattern, format, arguments);
	va_end(arguments);
	if (length < 0) {
		pattern = NULL;
		return -ENOMEM;
	}
	if (glob(pattern, 0, NULL, &found) == GLOB_NOSPACE)
		return -ENOMEM;
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (strings_add(ret, found.gl_pathv[i]) < 0)
			return -ENOMEM;
	return 0;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

void path_to_parent(char *path)
{
	char *slash = strrchr(path, '/');

	*(slash ? slash : path) = '\0';
}

bool path_is_within(const char *path, const char *dir)
{
	const char *rest = text_after(path, text_equal(dir, "/") ? "" : dir);

	return rest && (*rest == '\0' || *rest == '/');
}
