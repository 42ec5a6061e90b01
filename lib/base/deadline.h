/* Every wait ends at a deadline on the monotonic clock. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

struct deadline {
	int64_t microseconds;
};

int64_t clock_microseconds(void);

struct deadline deadline_in(int milliseconds);

/* The earlier of a deadline and so many milliseconds from now. */
struct deadline deadline_within(struct deadline deadline, int milliseconds);

struct deadline deadline_before(struct deadline deadline, int milliseconds);

/* Milliseconds left, rounded up; 0 once it has passed. */
int deadline_left(struct deadline deadline);

/* poll(2) until the deadline: the number of ready descriptors, or -ETIMEDOUT. */
int deadline_poll(struct deadline deadline, struct pollfd *fds, nfds_t count);
int deadline_wait(struct deadline deadline, int fd, short events);

/* Sleeps before another try, or returns false if the deadline has passed. */
bool deadline_pause(struct deadline deadline, int milliseconds);
