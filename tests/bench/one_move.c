/* The yardstick: a session module that enters the cgroup whose cgroup.procs is its argument, and does nothing else. */
#include <fcntl.h>
#include <security/pam_modules.h>
#include <unistd.h>

int pam_sm_open_session(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	int fd = argc == 1 ? open(argv[0], O_WRONLY | O_CLOEXEC) : -1;

	(void)pamh;
	(void)flags;
	return fd >= 0 && write(fd, "0", 1) == 1 && close(fd) == 0 ? PAM_SUCCESS : PAM_SESSION_ERR;
}
