#include "rig.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "base/paths.h"
#include "base/process.h"
#include "slurm/stepd.h"
#include "transcript.h"

#define LOCAL_USERS "root:x:0:0::/:\nbackup:x:34:34::/:\nalice:x:1001:100::/:\n"

char said[2048], variables[2048];
const char *pam_variable;
static const char *service;
static struct pids steps;
static int saved[3] = {-1, -1, -1}; /* the descriptors 0 to 2, while a phase runs */

static void restore_descriptors(void)
{
	for (int fd = 0; fd < 3; fd++) {
		if (saved[fd] >= 0)
			dup2(saved[fd], fd);
		close_fd(&saved[fd]);
	}
}

int node_setup(void **state)
{
	if (image_setup(state) < 0)
		return -1;
	put("/etc/passwd", LOCAL_USERS);
	put("/nss/passwd", LOCAL_USERS "bob:x:1002:100::/:\nops:x:1003:100::/:\nearly:x:500:100::/:\n");
	put("/nss/groups/wheel", "ops");
	put("/nss/groups/students", "bob");
	put(SLURM_CONF, "SlurmdSpoolDir=/spool\nNodeName=n1 NodeHostname=localhost\n");
	put("/spool/cred_state", "%s", "");
	put("/slurmd-runs", "%s", "");
	put_stack("", true);
	service = "sshd";
	pam_variable = NULL;
	return 0;
}

int node_teardown(void **state)
{
	restore_descriptors(); /* after a crash */
	FOR_EACH(pid, &steps) {
		kill(*pid, SIGKILL);
		waitpid(*pid, NULL, 0);
	}
	pids_free(&steps);
	steps = (struct pids){0};
	return image_teardown(state);
}

static const char *lines_for(const char *type, const char *arguments)
{
	assert_non_null(getenv("MODULE"));
	return formatted("%s [success=done ignore=ignore default=die] %s %s\n"
			 "%s required pam_debug.so acct=authinfo_unavail open_session=authinfo_unavail\n",
			 type, getenv("MODULE"), arguments, type);
}

void put_stack(const char *arguments, bool with_session_line)
{
	put("/etc/pam.d/sshd", "%s%s", lines_for("account", arguments),
	    with_session_line ? lines_for("session", arguments) : "");
	put("/etc/pam.d/other", "%s", "");
}

void put_service(const char *name, const char *arguments)
{
	put(formatted("/etc/pam.d/%s", name), "%s", lines_for("session", arguments));
	service = name;
}

void put_program(const char *name, const char *script)
{
	put(formatted(HELPER_DIR "/%s", name), "#!/bin/sh\n%s\n", script);
	assert_ok(chmod(formatted(HELPER("%s"), name), 0755));
}

void put_helper(const char *script)
{
	put_program("prepare-job", script);
}

static bool answer(int fd, int32_t number)
{
	return stepd_send(fd, &number, sizeof(number)) == 0;
}

/* Any descriptor will do. */
static bool send_namespace(int fd)
{
	CLEANUP(close_fd) int sent = open(".", O_RDONLY | O_CLOEXEC);
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = {{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
	const struct msghdr message = {.msg_iov = &(struct iovec){(char[1]){0}, 1},
				       .msg_iovlen = 1,
				       .msg_control = &control,
				       .msg_controllen = sizeof(control)};

	memcpy(CMSG_DATA(&control.header), &sent, sizeof(sent));
	return sendmsg(fd, &message, MSG_NOSIGNAL) == 1;
}

/* As Slurm 24.11, but it moves no process. */
static bool serve_request(int fd, int32_t request, uid_t uid, enum step_state state)
{
	static const char authority[] = "/tmp/xauth";

	switch (request) {
	case STEPD_OUR_VERSION:
		return answer(fd, 0x2a00);
	case STEPD_UID:
		return answer(fd, (int32_t)uid);
	case STEPD_STATE:
		return answer(fd, state);
	case STEPD_ADD_EXTERN_PID:
		return read(fd, &(pid_t){0}, sizeof(pid_t)) == sizeof(pid_t) &&
		       close(creat("added-to-step", 0644)) == 0 && answer(fd, 0);
	case STEPD_X11_DISPLAY:
		return answer(fd, 10) && answer(fd, sizeof(authority)) &&
		       stepd_send(fd, authority, sizeof(authority)) == 0;
	case STEPD_MOUNT_NAMESPACE:
		return answer(fd, 1) && send_namespace(fd);
	default:
		return false;
	}
}

static void serve(int fd, uid_t uid, enum step_state state)
{
	int32_t request;

	while (read(fd, &request, sizeof(request)) == sizeof(request) && state != HANGS_UP)
		if (state == GARBAGE ? stepd_send(fd, "HTTP", 4) < 0 : !serve_request(fd, request, uid, state))
			break;
	close(fd);
}

static pid_t start(const char *id, uid_t uid, enum step_state first, enum step_state later)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	CLEANUP(close_fd) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_ok(TEXT_FORMAT(address.sun_path, "spool/n1_%s", id));
	assert_ok(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	assert_ok(listen(fd, 32));
	if (first == DEAD)
		return 0;

	pid_t pid = fork();
	assert_true(pid >= 0);
	if (pid > 0) {
		*LIST_ADD(&steps) = pid;
		return pid;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (enum step_state state = first;; state = later) {
		if (state == STUCK)
			pause();
		else
			serve(accept(fd, NULL, NULL), uid, state);
	}
}

pid_t step_start(const char *id, uid_t uid, enum step_state state)
{
	return start(id, uid, state, state);
}

void step_start_late(const char *id, uid_t uid, enum step_state first)
{
	start(id, uid, first, RUNNING);
}

const char *logged(void)
{
	return file_exists("log") ? get("/log") : "";
}

static size_t count_descriptors(void)
{
	CLEANUP(close_dir) DIR *dir = opendir("/proc/self/fd");
	size_t count = 0;

	assert_non_null(dir);
	while (readdir(dir))
		count++;
	return count;
}

static void note_variables(pam_handle_t *pam)
{
	char **list = pam_getenvlist(pam);

	variables[0] = '\0';
	for (char **variable = list; list && *variable; variable++) {
		assert_ok(TEXT_APPEND(variables, "%s ", *variable));
		free(*variable);
	}
	free(list);
}

static void report_sanitizers_to(intptr_t fd)
{
#ifdef __SANITIZE_ADDRESS__
	__sanitizer_set_report_fd((void *)fd);
#endif
	(void)fd;
}

/* Runs a phase with the descriptors 0 to 2 on one file, whose position any reading or writing would move. */
static int run_watched(int (*phase)(pam_handle_t *, int), pam_handle_t *pam, int flags)
{
	CLEANUP(close_fd) int trap = memfd_create("trap", MFD_CLOEXEC);

	assert_ok(ftruncate(trap, 1));
	for (int fd = 0; fd < 3; fd++) {
		saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 3);
		dup2(trap, fd);
	}
	report_sanitizers_to(saved[STDERR_FILENO]);
	int status = phase(pam, flags);
	(void)fflush(NULL);
	report_sanitizers_to(STDERR_FILENO);
	restore_descriptors();
	assert_int_equal(lseek(trap, 0, SEEK_CUR), 0);
	return status;
}

static int run(int (*phase)(pam_handle_t *, int), const char *user, int flags)
{
	const struct pam_conv conversation = {transcript_add, &(struct transcript){said, sizeof(said)}};
	pam_handle_t *pam;

	said[0] = '\0';
	(void)unlink("log");
	assert_ok(pam_start_confdir(service, user, &conversation, in_image("/etc/pam.d"), &pam));
	assert_ok(pam_set_item(pam, PAM_RHOST, "login 1\n"));
	assert_ok(pam_putenv(pam, "DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/bus"));
	if (pam_variable)
		assert_ok(pam_putenv(pam, pam_variable));
	size_t descriptors = count_descriptors();
	(void)fflush(NULL);
	int status = run_watched(phase, pam, flags);
	assert_int_equal(count_descriptors(), descriptors);
	note_variables(pam);
	pam_end(pam, status);

	/* pam_debug speaks too. */
	char *marker = strstr(said, "=authinfo_unavail");
	while (marker && marker > said && marker[-1] != ' ')
		marker--;
	if (marker)
		*marker = '\0';
	return status;
}

int account(const char *user, int flags)
{
	return run(pam_acct_mgmt, user, flags);
}

int session(const char *user, int flags)
{
	return run(pam_open_session, user, flags);
}

void assert_refused(const char *user, const char *words)
{
	assert_int_equal(account(user, 0), PAM_PERM_DENIED);
	assert_contains(said, words);
	assert_int_equal(session(user, 0), PAM_SESSION_ERR);
	assert_contains(said, words);
}
