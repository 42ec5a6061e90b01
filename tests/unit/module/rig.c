#include "rig.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/paths.h"
#include "base/process.h"
#include "transcript.h"

#define LOCAL_USERS "root:x:0:0::/:\nbackup:x:34:34::/:\nalice:x:1001:100::/:\n"

char said[2048];
static struct pids steps;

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
	return 0;
}

int node_teardown(void **state)
{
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

void put_helper(const char *script)
{
	put(HELPER_DIR "/prepare-job", "#!/bin/sh\n%s\n", script);
	assert_ok(chmod(HELPER("prepare-job"), 0755));
}

/* Answers the version, owner and state questions, and hangs up on any other. */
static void serve(int fd, uid_t uid, enum step_state state)
{
	int32_t request;

	for (int turn = 0; read(fd, &request, sizeof(request)) == sizeof(request); turn++) {
		int32_t answer = turn == 0 ? 0x2a00 : request == 20 ? (int32_t)uid : state;

		if (state == GARBAGE)
			memcpy(&answer, "HTTP", sizeof(answer));
		if ((turn > 0 && request != 20 && request != 5) || send(fd, &answer, sizeof(answer), MSG_NOSIGNAL) < 0)
			break;
	}
	close(fd);
}

static void start(const char *id, uid_t uid, enum step_state first, enum step_state later)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	CLEANUP(close_fd) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_ok(TEXT_FORMAT(address.sun_path, "spool/n1_%s", id));
	assert_ok(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	assert_ok(listen(fd, 32));
	if (first == DEAD)
		return;

	pid_t pid = fork();
	assert_true(pid >= 0);
	if (pid > 0) {
		*LIST_ADD(&steps) = pid;
		return;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (enum step_state state = first;; state = later) {
		if (state == STUCK)
			pause();
		else
			serve(accept(fd, NULL, NULL), uid, state);
	}
}

void step_start(const char *id, uid_t uid, enum step_state state)
{
	start(id, uid, state, state);
}

void step_start_late(const char *id, uid_t uid)
{
	start(id, uid, STARTING, RUNNING);
}

const char *logged(void)
{
	return get("/log");
}

static size_t count_descriptors(void)
{
	CLEANUP(strings_free) struct strings paths = {0};

	assert_ok(paths_matching(&paths, "/proc/self/fd/*"));
	return paths.count;
}

/* Runs a phase with the descriptors 0 to 2 on one file, whose position any reading or writing would move. */
static int run_watched(int (*phase)(pam_handle_t *, int), pam_handle_t *pam, int flags)
{
	CLEANUP(close_fd) int trap = memfd_create("trap", MFD_CLOEXEC);
	int saved[3];

	assert_ok(ftruncate(trap, 1));
	for (int fd = 0; fd < 3; fd++) {
		saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 3);
		dup2(trap, fd);
	}
	int status = phase(pam, flags);
	(void)fflush(NULL);
	for (int fd = 0; fd < 3; fd++) {
		dup2(saved[fd], fd);
		close(saved[fd]);
	}
	assert_int_equal(lseek(trap, 0, SEEK_CUR), 0);
	return status;
}

static int run(int (*phase)(pam_handle_t *, int), const char *user, int flags)
{
	const struct pam_conv conversation = {transcript_add, &(struct transcript){said, sizeof(said)}};
	pam_handle_t *pam;

	said[0] = '\0';
	put("/log", "%s", "");
	assert_ok(pam_start_confdir("sshd", user, &conversation, in_image("/etc/pam.d"), &pam));
	assert_ok(pam_set_item(pam, PAM_RHOST, "login 1\n"));
	size_t descriptors = count_descriptors();
	(void)fflush(NULL);
	int status = run_watched(phase, pam, flags);
	assert_int_equal(count_descriptors(), descriptors);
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
