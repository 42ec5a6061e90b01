#include "slurm/stepd.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"

int stepd_parse_name(const char *name, uint32_t *ret_job, uint32_t *ret_step)
{
	const char *underscore = strrchr(name, '_'); /* a node's name may have its own */
	uint64_t job, step, component;

	if (!underscore)
		return -EINVAL;
	const char *p = underscore + 1;
	if (text_take_number(&p, UINT32_MAX, &job) < 0 || *p++ != '.' || text_take_number(&p, UINT32_MAX, &step) < 0)
		return -EINVAL;
	if (*p && (*p != '.' || text_to_number(p + 1, UINT32_MAX, &component) < 0))
		return -EINVAL;
	*ret_job = (uint32_t)job;
	*ret_step = (uint32_t)step;
	return (int)(underscore - name);
}

int stepd_connect(const char *spool, const char *name, const int32_t *requests, size_t size, pid_t *ret_pid)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);

	if (TEXT_FORMAT(address.sun_path, "%s/%s", spool, name) < 0)
		return -ENAMETOOLONG;
	CLEANUP(close_fd) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) < 0)
		return -errno;
	/* Where the spool directory is open to all, a user could listen there and make up a job. */
	if (peer.uid != 0 && peer.uid != geteuid())
		return -ECONNREFUSED;
	*ret_pid = peer.pid;

	int r = stepd_send(fd, requests, size);
	if (r == -EPIPE || r == -ECONNRESET)
		return -ECONNREFUSED;
	return r < 0 ? r : take_fd(&fd);
}

int stepd_send(int fd, const void *data, size_t size)
{
	ssize_t sent = send(fd, data, size, MSG_NOSIGNAL);

	if (sent < 0)
		return -errno;
	return (size_t)sent == size ? 0 : -EIO;
}

/* One byte that carries one descriptor. */
struct parcel {
	char byte;
	struct iovec data;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
};

static struct cmsghdr *parcel_init(struct parcel *parcel)
{
	*parcel = (struct parcel){
		.data = {&parcel->byte, 1},
		.message = {.msg_iov = &parcel->data,
			    .msg_iovlen = 1,
			    .msg_control = parcel->control,
			    .msg_controllen = CMSG_LEN(sizeof(int))},
	};
	return CMSG_FIRSTHDR(&parcel->message);
}

int stepd_send_last(int fd, const void *data, size_t size)
{
	struct parcel parcel;
	struct cmsghdr *header = parcel_init(&parcel);

	/*
	 * The step would log a SIGPIPE for answering a closed connection. So our end follows the request, and stays
	 * open in the queue until the step reads on. It takes the lone byte for the end of the conversation.
	 */
	*header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(fd)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	int r = stepd_send(fd, data, size);
	if (r == 0)
		(void)sendmsg(fd, &parcel.message, MSG_NOSIGNAL);
	return r;
}

static ssize_t receive_message(int fd, struct msghdr *message, struct deadline deadline)
{
	for (;;) {
		ssize_t n = recvmsg(fd, message, MSG_CMSG_CLOEXEC);

		if (n >= 0)
			return n > 0 ? n : -ECONNRESET;
		int r = errno == EAGAIN ? deadline_wait(deadline, fd, POLLIN) : -errno;
		if (r < 0)
			return r;
	}
}

int stepd_receive(int fd, void *data, size_t size, struct deadline deadline)
{
	for (size_t used = 0; used < size;) {
		struct iovec rest = {(char *)data + used, size - used};
		ssize_t n = receive_message(fd, &(struct msghdr){.msg_iov = &rest, .msg_iovlen = 1}, deadline);

		if (n < 0)
			return (int)n;
		used += (size_t)n;
	}
	return 0;
}

int stepd_receive_fd(int fd, struct deadline deadline)
{
	struct parcel parcel;
	const struct cmsghdr *header = parcel_init(&parcel);
	int received;

	ssize_t n = receive_message(fd, &parcel.message, deadline);
	if (n < 0)
		return (int)n;
	if (header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof(int)))
		return -EBADMSG;
	memcpy(&received, CMSG_DATA(header), sizeof(received));
	return received;
}

enum job_state stepd_job_state(int32_t state)
{
	enum {
		NOT_RUNNING,
		STARTING,
		RUNNING,
		LAST = 4
	}; /* above RUNNING are the ways of ending */

	if (state < NOT_RUNNING || state > LAST)
		return JOB_SILENT;
	if (state == RUNNING)
		return JOB_RUNNING;
	return state < RUNNING ? JOB_STARTING : JOB_ENDING;
}
