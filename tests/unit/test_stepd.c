/* The conversation with slurmstepd. Its answers are queued on a socket pair before the questions are put. */
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>

#include "image.h"
#include "slurm/adopt.h"
#include "slurm/stepd.h"

#define SLURM_20_11 0x2400
#define SLURM_25_05 0x2b00
#define SLURM_25_11 0x2c00
#define RUNNING 2
#define NO_X11 0, 0
#define ADDED 0, RUNNING
#define TAKEN RUNNING, NO_X11, ADDED

#define WORDS(...) (const int32_t[]){__VA_ARGS__}, sizeof((const int32_t[]){__VA_ARGS__})

static int ends[2] = {-1, -1};
static struct job_extras extras = JOB_EXTRAS_NONE;
static const struct cgroup *landing;
static enum job_state job_state;
static struct error error;

static void say(const void *data, size_t size)
{
	assert_ok(stepd_send(ends[1], data, size));
}

static void begin(const void *data, size_t size)
{
	job_extras_free(&extras);
	landing = NULL;
	close_fd(&ends[0]);
	close_fd(&ends[1]);
	assert_ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
	say(data, size);
}

/* Any descriptor will do for a namespace, as long as it can be told from the others. */
static void say_descriptor(const char *name)
{
	put(formatted("/%s", name), "%s", name);
	CLEANUP(close_fd) int fd = open(name, O_RDONLY);
	_Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(fd))] = {0};
	struct cmsghdr *header = (struct cmsghdr *)room;
	const struct msghdr message = {.msg_iov = &(struct iovec){keep("x"), 1},
				       .msg_iovlen = 1,
				       .msg_control = room,
				       .msg_controllen = sizeof(room)};

	*header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(fd)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	assert_int_equal(sendmsg(ends[1], &message, 0), 1);
}

static void assert_descriptor(int fd, const char *name)
{
	char text[16] = "";

	assert_true(read(fd, text, sizeof(text) - 1) > 0);
	assert_string_equal(text, name);
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
}

static int adopt_with(bool everything)
{
	const struct scheduler_options options = {.x11 = everything, .namespaces = everything};

	return slurm_adopt_over(ends[0], &(struct adoption){&options, landing, deadline_in(50)}, &job_state, &extras,
				&error);
}

/* The step hangs up after its last answer. */
static int adopt(void)
{
	assert_ok(shutdown(ends[1], SHUT_WR));
	return adopt_with(true);
}

static void assert_asked(const void *expected, size_t size)
{
	char asked[64];

	assert_int_equal(read(ends[1], asked, sizeof(asked)), size);
	assert_memory_equal(asked, expected, size);
}

TEST(test_socket_names_are_read_from_the_right)
{
	const char *const others[] = {"cred_state", "job00042",   "n_42",          "n_42.",
				      "n_42.0x",    "n_42.0.1.2", "n_4294967296.0"};
	uint32_t job, step;

	assert_int_equal(stepd_parse_name("gpu_1.example_42.4294967292", &job, &step), 13);
	assert_true(job == 42 && step == STEPD_EXTERN);
	assert_int_equal(stepd_parse_name("n_7.3.1", &job, &step), 1);
	assert_true(job == 7 && step == 3);
	for (size_t i = 0; i < LENGTH(others); i++)
		assert_int_equal(stepd_parse_name(others[i], &job, &step), -EINVAL);
}

TEST(test_each_generation_is_asked_for_namespaces_in_its_own_way)
{
	for (int32_t version = SLURM_20_11; version <= 0x2e00; version += 0x100) {
		begin(WORDS(version, TAKEN, 0));
		assert_ok(adopt());
		assert_asked(WORDS(23, 22, getpid(), 5, version <= SLURM_25_05 ? 26 : 28));
		assert_int_equal(extras.variables.count, 0);
		assert_int_equal(extras.mount_namespace, -1);
	}
}

TEST(test_what_is_switched_off_is_not_asked_for)
{
	begin(WORDS(SLURM_25_11, RUNNING, ADDED));
	assert_ok(adopt_with(false));
	assert_asked(WORDS(22, getpid(), 5));
}

TEST(test_x11_display_becomes_variables)
{
	begin(WORDS(SLURM_25_05, RUNNING, 21, sizeof("/tmp/.Xauth")));
	say("/tmp/.Xauth", sizeof("/tmp/.Xauth"));
	say(WORDS(ADDED, 0));
	assert_ok(adopt());
	assert_string_equal(joined(&extras.variables), "DISPLAY=localhost:21.0 XAUTHORITY=/tmp/.Xauth");
}

TEST(test_namespaces_arrive_as_descriptors)
{
	begin(WORDS(SLURM_25_05, TAKEN, 9));
	say_descriptor("mount");
	assert_ok(adopt());
	assert_descriptor(extras.mount_namespace, "mount");

	begin(WORDS(SLURM_25_11, TAKEN, 3, CLONE_NEWPID));
	say_descriptor("pid");
	say(WORDS(CLONE_NEWUSER));
	say_descriptor("user");
	say(WORDS(CLONE_NEWNS));
	say_descriptor("mount");
	assert_ok(adopt());
	assert_descriptor(extras.pid_namespace, "pid");
	assert_descriptor(extras.user_namespace, "user");
	assert_descriptor(extras.mount_namespace, "mount");
}

TEST(test_ending_job_is_not_entered)
{
	begin(WORDS(SLURM_25_05, 3));
	assert_int_equal(adopt(), -ESRCH);
	assert_int_equal(job_state, JOB_ENDING);
	assert_int_equal(read(ends[1], &(char){0}, 1), -1);
	begin(WORDS(SLURM_25_05, RUNNING, NO_X11, 0, 4, 0));
	assert_int_equal(adopt(), -ESRCH);
	assert_string_equal(error.text, "the job is ending");
}

TEST(test_steps_own_failures_fail_the_login)
{
	begin(WORDS(SLURM_25_05, RUNNING, NO_X11, -1));
	assert_int_equal(adopt(), -EREMOTEIO);
	begin(WORDS(SLURM_25_05, TAKEN, -1));
	assert_int_equal(adopt(), -EREMOTEIO);
}

TEST(test_garbage_fails_the_login)
{
	const int32_t tails[][6] = {{1, -1},
				    {1, 1 << 20},
				    {NO_X11, ADDED, -1},
				    {NO_X11, ADDED, 1000},
				    {NO_X11, ADDED, 1, CLONE_NEWNET},
				    {NO_X11, ADDED, 1, CLONE_NEWNS}};

	for (size_t i = 0; i < LENGTH(tails); i++) {
		begin(WORDS(SLURM_25_11, RUNNING));
		say(tails[i], sizeof(tails[i]));
		say("x", 1);
		assert_int_equal(adopt(), -EBADMSG);
	}
}

TEST(test_hang_up_or_silence_at_any_point_fails_the_login)
{
	const int32_t answers[] = {SLURM_25_05, TAKEN, 0};

	for (size_t size = 0; size < sizeof(answers); size++) {
		begin(answers, size);
		assert_int_equal(adopt(), -ECONNRESET);
	}
	begin(WORDS(SLURM_25_05, RUNNING));
	assert_int_equal(adopt_with(true), -ETIMEDOUT);
	begin(WORDS(SLURM_25_05));
	assert_int_equal(adopt_with(true), -ETIMEDOUT);
	assert_int_equal(job_state, JOB_SILENT);
}

TEST(test_early_20_11_may_hang_up_on_the_namespace_question)
{
	begin(WORDS(SLURM_20_11, TAKEN));
	assert_ok(adopt());
}

static void use_landing(void)
{
	static const struct cgroup cgroup = {.dir = "landing"};

	put("/landing/cgroup.procs", "%s", "");
	landing = &cgroup;
}

TEST(test_login_that_moves_itself_tells_the_step_and_leaves_it_someone_to_answer)
{
	const int32_t expected[] = {23, 26, 5, 22, getpid()};
	int32_t asked[LENGTH(expected)];

	begin(WORDS(SLURM_25_05, RUNNING, NO_X11, 0, RUNNING));
	use_landing();
	assert_ok(adopt_with(true));
	assert_string_equal(get("/landing/cgroup.procs"), "0");
	close_fd(&ends[0]);

	assert_int_equal(read(ends[1], asked, sizeof(asked)), sizeof(asked));
	assert_memory_equal(asked, expected, sizeof(asked));
	say(WORDS(0));
	assert_int_equal(read(ends[1], asked, sizeof(*asked)), 1);
	assert_int_equal(send(ends[1], "x", 1, MSG_NOSIGNAL), -1);
}

TEST(test_login_that_moves_itself_asks_for_the_state_before_and_after)
{
	begin(WORDS(SLURM_25_05, 3));
	use_landing();
	assert_int_equal(adopt(), -ESRCH);
	assert_string_equal(get("/landing/cgroup.procs"), "");

	begin(WORDS(SLURM_25_05, RUNNING, NO_X11, 0, 3));
	use_landing();
	assert_int_equal(adopt(), -ESRCH);
	assert_asked(WORDS(23, 26, 5));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_socket_names_are_read_from_the_right),
		IN_IMAGE(test_each_generation_is_asked_for_namespaces_in_its_own_way),
		IN_IMAGE(test_what_is_switched_off_is_not_asked_for),
		IN_IMAGE(test_x11_display_becomes_variables),
		IN_IMAGE(test_namespaces_arrive_as_descriptors),
		IN_IMAGE(test_ending_job_is_not_entered),
		IN_IMAGE(test_steps_own_failures_fail_the_login),
		IN_IMAGE(test_garbage_fails_the_login),
		IN_IMAGE(test_hang_up_or_silence_at_any_point_fails_the_login),
		IN_IMAGE(test_early_20_11_may_hang_up_on_the_namespace_question),
		IN_IMAGE(test_login_that_moves_itself_tells_the_step_and_leaves_it_someone_to_answer),
		IN_IMAGE(test_login_that_moves_itself_asks_for_the_state_before_and_after),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
