#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"

int file_lock(const char *path, off_t byte, struct deadline deadline)
{
	const struct flock range = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
	CLEANUP(close_fd) int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	while (fcntl(fd, F_OFD_SETLK, &range) < 0) {
		if (errno != EAGAIN)
			return -errno;
		if (!deadline_pause(deadline, 10))
			return -ETIMEDOUT;
	}
	return take_fd(&fd);
}
