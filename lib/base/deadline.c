#include "base/deadline.h"

#include <errno.h>
#include <time.h>

int64_t clock_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

struct deadline deadline_in(int milliseconds)
{
	return (struct deadline){clock_microseconds() + (int64_t)milliseconds * 1000};
}

struct deadline deadline_within(struct deadline deadline, int milliseconds)
{
	struct deadline other = deadline_in(milliseconds);

	return other.microseconds < deadline.microseconds ? other : deadline;
}

struct deadline deadline_before(struct deadline deadline, int milliseconds)
{
	return (struct deadline){deadline.microseconds - (int64_t)milliseconds * 1000};
}

int deadline_left(struct deadline deadline)
{
	int64_t left = deadline.microseconds - clock_microseconds();

	return left > 0 ? (int)((left + 999) / 1000) : 0;
}

int deadline_poll(struct deadline deadline, struct pollfd *fds, nfds_t count)
{
	int ready;

	do
		ready = poll(fds, count, deadline_left(deadline));
	while (ready < 0 && errno == EINTR);
	if (ready < 0)
		return -errno;
	return ready ? ready : -ETIMEDOUT;
}

int deadline_wait(struct deadline deadline, int fd, short events)
{
	return deadline_poll(deadline, &(struct pollfd){.fd = fd, .events = events}, 1);
}

bool deadline_pause(struct deadline deadline, int milliseconds)
{
	if (deadline_left(deadline) == 0)
		return false;
	(void)deadline_poll(deadline_within(deadline, milliseconds), NULL, 0);
	return true;
}
