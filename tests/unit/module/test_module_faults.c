/*
 * Each allocation and system call of a login fails in turn: once, and then with every call after it. The login must be
 * confined or refused, and the next one must go as if nothing had happened. ASan's run finds what leaks.
 */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../pbs/mom.h"
#include "base/paths.h"
#include "cgroup/tree.h"
#include "failing/fault.h"
#include "failing/pretend_kernel.h"
#include "login/fence.h"
#include "login/record.h"
#include "rig.h"

static struct fault *fault;
static struct strings job_ids;

struct scene {
	const char *user;
	bool is_first; /* no earlier login has left anything under /run */
	bool admits;   /* when nothing fails */
	void (*check_admitted)(void);
	bool with_account; /* that phase's calls fail too */
};

#define EXPECT(condition) expect(condition, #condition)

static void expect(bool holds, const char *what)
{
	if (!holds)
		fail_msg("not %s, %s call %u of %s failed%s\nsaid: %s\nlogged: %s", what,
			 fault->struck ? "when" : "after", fault->nth, fault->function,
			 fault->lasts ? ", and all later calls" : "", said, logged());
}

static const char *logins_cgroup(const char *id)
{
	return formatted(CGROUPS "/job_%s" LOGINS_BELOW_JOB, id);
}

/* The id of the one job whose cgroup has been entered, or NULL. */
static const char *job_entered(void)
{
	const char *entered = NULL;

	FOR_EACH(id, &job_ids) {
		if (!*get(formatted("%s/cgroup.procs", logins_cgroup(*id))))
			continue;
		EXPECT(!entered);
		entered = *id;
	}
	return entered;
}

static void check_confined(void)
{
	const char *id = job_entered();

	EXPECT(id && strstr(variables, formatted("ID=%s ", id)));
	EXPECT(strstr(variables, "CUDA_VISIBLE_DEVICES=0 ") && !strstr(variables, "DBUS_SESSION_BUS_ADDRESS"));
	EXPECT(text_equal(get("/proc/self/oom_score_adj"), "1000") && file_exists("." AFFINITY_SET));

	const char *runtime_dir = formatted(STATE_DIR "/users/%d/%.1s", ALICE, id);
	struct stat status;
	EXPECT(strstr(variables, formatted("XDG_RUNTIME_DIR=%s ", runtime_dir)));
	EXPECT(stat(runtime_dir, &status) == 0 && (status.st_mode & S_ISGID));
}

static void check_confined_by_slurm(void)
{
	const struct deadline deadline = deadline_in(60000);

	check_confined();
	/* A login that moves itself does not wait for the step. */
	while (!file_exists("added-to-step") && deadline_pause(deadline, 1))
		continue;
	EXPECT(file_exists("added-to-step") && file_exists("." NAMESPACE_JOINED));
	EXPECT(strstr(variables, "DISPLAY=localhost:10.0 "));
}

static void check_fenced(void)
{
	EXPECT(file_exists("fenced"));
}

/* Puts the caller back outside all jobs. */
static void log_out(void)
{
	FOR_EACH(id, &job_ids)
		assert_ok(truncate(formatted(".%s/cgroup.procs", logins_cgroup(*id)), 0));
	assert_ok(truncate("proc/self/oom_score_adj", 0));
	(void)unlink("." AFFINITY_SET);
	(void)unlink("." NAMESPACE_JOINED);
	(void)unlink("added-to-step");
	(void)unlink("fenced");
}

/* Its success admits nobody yet. */
static bool pass_account(const struct scene *scene)
{
	int status = account(scene->user, 0);

	EXPECT(status == PAM_SUCCESS || status == PAM_PERM_DENIED || status == PAM_USER_UNKNOWN);
	return status == PAM_SUCCESS;
}

static bool open_session(const struct scene *scene)
{
	log_out();
	int status = session(scene->user, 0);

	/* Only a failing fchdir may leave the working directory changed. */
	if (!file_exists("nss")) {
		EXPECT(status != PAM_SUCCESS && fault->struck &&
		       (fault->lasts || text_equal(fault->function, "fchdir")));
		assert_ok(chdir(in_image("")));
	}
	if (status == PAM_SUCCESS) {
		EXPECT(scene->admits);
		scene->check_admitted();
		return true;
	}
	EXPECT(status == PAM_SESSION_ERR || status == PAM_USER_UNKNOWN);
	/* One failure leaves the means to say why, unless it is the saying that fails. */
	EXPECT(status == PAM_USER_UNKNOWN || fault->lasts || *said || *logged());
	return false;
}

/* Whether the module had left one behind. */
static bool reap_children(void)
{
	bool found = false;

	while (fault->child_count > 0)
		found |= waitpid(fault->children[--fault->child_count], NULL, 0) > 0;
	return found;
}

typedef bool phase(const struct scene *scene);

/* Whether the phase came as far as that call. */
static bool try_fault(const struct scene *scene, phase *pass, const char *function, unsigned nth, bool lasts)
{
	if (scene->is_first)
		remove_tree("/run/gpu-adopt");
	(void)TEXT_COPY(fault->function, function);
	fault->nth = nth;
	fault->lasts = lasts;
	fault->calls = 0;
	const bool passed = pass(scene);
	EXPECT(!reap_children() || lasts || text_equal(function, "waitpid"));
	if (!fault->struck) {
		EXPECT(passed || !scene->admits);
		return false;
	}
	fault->struck = false;
	if (!lasts)
		EXPECT(open_session(scene) == scene->admits && !reap_children());
	return true;
}

static void fail_each_call_of(const struct scene *scene, phase *pass)
{
	unsigned count = 0;

	/* The second try shows which functions a later login calls. */
	for (int i = 0; i < 2; i++) {
		*fault = (struct fault){0};
		(void)try_fault(scene, pass, "", 0, false);
	}
	char *functions = keep(fault->called);
	for (const char *function; (function = text_next(&functions, " "));)
		for (unsigned nth = 1; try_fault(scene, pass, function, nth, false); nth++)
			count += 1U + try_fault(scene, pass, function, nth, true);
	print_message("%u faults\n", count);
	assert_true(count > 0);
}

static void fail_each_call(struct scene scene)
{
	if (scene.with_account)
		fail_each_call_of(&scene, pass_account);
	fail_each_call_of(&scene, open_session);
}

/* The helper only copies a record into place. What it does to make one is the lab's to prove. */
static void put_record(const struct job *job)
{
	CLEANUP(record_free) struct record record = {.job = *job, .stage = STAGE_READY, .gpus = "0"};
	struct cgroup logins = {0};
	struct process watcher;
	struct error error;

	put(formatted("%s/cgroup.procs", logins_cgroup(job->id)), "%s", "");
	(void)TEXT_COPY(logins.path, logins_cgroup(job->id) + strlen(CGROUPS));
	(void)TEXT_FORMAT(logins.dir, ".%s", logins_cgroup(job->id));
	assert_ok(cgroup_identify(&logins));
	assert_ok(process_read(getpid(), &watcher));
	record.watcher = watcher.pid;
	record.watcher_started = watcher.started;
	assert_ok(cgroups_add(&record.logins, &logins));
	assert_ok(strings_add(&record.closed, FOREIGN_GPU));
	assert_ok(strings_add(&record.variables, "CUDA_VISIBLE_DEVICES=0"));
	assert_ok(record_write(&record, &error));
	if (job->keeper)
		put(formatted("/proc/%d/cgroup", job->keeper), "0::/job_%s/step_extern/slurm\n", job->id);
	assert_ok(strings_add(&job_ids, job->id));
}

static void prepare_jobs(void)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};
	struct scheduler scheduler;
	struct error error;

	assert_ok(scheduler_open(&scheduler, &(struct scheduler_options){SYSTEM_ROOT, "", .config = ""}, &error));
	assert_ok(scheduler_find_jobs(&scheduler, ALICE, deadline_in(60000), &jobs, &error));
	FOR_EACH(job, &jobs)
		put_record(job);
	assert_ok(rename(STATE_DIR "/jobs", "records"));
	put_helper("exec /bin/cp -RT records " STATE_DIR "/jobs");
	remove_tree("/run/gpu-adopt");
}

static void start_job(void)
{
	step_start("6." EXTERN, BOB, RUNNING);
	step_start("7." EXTERN, ALICE, RUNNING);
	prepare_jobs();
}

static int setup(void **state)
{
	if (node_setup(state) < 0)
		return -1;
	put("/proc/self/mountinfo", "30 20 0:26 / ." CGROUPS " rw - cgroup2 cgroup2 rw\n");
	put("/proc/self/oom_score_adj", "%s", "");
	put("/kernel/.keep", "%s", "");
	put(SETTINGS, "exempt = bob, @students\n");
	put_stack("action_unknown=newest", true);
	return 0;
}

static int teardown(void **state)
{
	*fault = (struct fault){0};
	strings_free(&job_ids);
	return node_teardown(state);
}

TEST(test_first_login_is_confined_or_refused)
{
	start_job();
	fail_each_call((struct scene){"alice", .is_first = true, .admits = true, check_confined_by_slurm,
				      .with_account = true});
}

/* By now the step has made the cgroup that it puts logins in. */
TEST(test_later_login_is_confined_or_refused)
{
	start_job();
	put_link(formatted("%s/task_special/cgroup.procs", logins_cgroup("7")), "../cgroup.procs");
	fail_each_call((struct scene){"alice", .admits = true, check_confined_by_slurm, .with_account = true});
}

TEST(test_login_with_several_jobs_is_confined_to_one_or_refused)
{
	step_start("8." EXTERN, ALICE, RUNNING);
	start_job();
	put_program("find-source", "echo 7");
	put_link(formatted("/run/gpu-adopt/use/%d", ALICE), "8");
	pam_variable = "SSH_CONNECTION=127.0.0.2 1 127.0.0.1 2";
	fail_each_call((struct scene){"alice", .admits = true, check_confined_by_slurm});
}

TEST(test_pbs_login_is_confined_or_refused)
{
	assert_ok(unlink("." SLURM_CONF));
	assert_ok(unlink("slurmd-runs"));
	put_pbs_conf();
	PUT_JOB("6.server", .uid = BOB, .user = "bob");
	PUT_JOB("7.server");
	prepare_jobs();
	fail_each_call((struct scene){"alice", .admits = true, check_confined});
}

TEST(test_user_without_a_job_stays_refused)
{
	/* The steps are children of the test, which passes for slurmd, so they are searched for a Prolog. */
	put(formatted("/proc/%d/environ", step_start("6." EXTERN, BOB, RUNNING)), "SLURM_JOB_ID=6");
	put(formatted("/proc/%d/environ", step_start("6.0", BOB, RUNNING)), "SLURM_JOB_ID=6");
	fail_each_call((struct scene){"alice", .is_first = true, .with_account = true});
}

TEST(test_user_with_a_low_uid_is_not_taken_for_a_system_account)
{
	put("/etc/login.defs", "UID_MIN 500\n");
	put("/etc/passwd", "early:x:500:100::/:\n");
	fail_each_call((struct scene){.user = "early"});
}

TEST(test_login_that_the_kernel_does_not_move_stays_refused)
{
	start_job();
	put(MOVES_ARE_LOST, "%s", "");
	fail_each_call((struct scene){.user = "alice"});
	assert_contains(said, "the kernel does not show the process in");
}

TEST(test_login_that_could_open_a_foreign_gpu_stays_refused)
{
	start_job();
	put(FILTER_IS_OFF, "%s", "");
	fail_each_call((struct scene){.user = "alice"});
	assert_contains(said, FOREIGN_GPU " is not the job's");
}

TEST(test_cron_job_is_fenced_or_refused)
{
	put("/run/systemd/system/.keep", "%s", "");
	put_program("fence-user", ">fenced; echo " FENCE_STANDS);
	put_service("cron", "fence-only");
	fail_each_call((struct scene){"alice", .admits = true, check_fenced});
}

TEST(test_root_passes_before_any_call_that_could_fail)
{
	*fault = (struct fault){.struck = true, .lasts = true};
	assert_int_equal(account("root", 0), PAM_IGNORED);
	assert_int_equal(session("root", 0), PAM_IGNORED);
	put_service("cron", "fence-only");
	assert_int_equal(session("root", 0), PAM_IGNORED);
	assert_string_equal(fault->called, "");
}

/* The module stays loaded between logins, and so keeps the pointer. */
static int load_module(void **state)
{
	void *module = getenv("MODULE") ? dlopen(getenv("MODULE"), RTLD_NOW) : NULL;
	struct fault **pointer = module ? dlsym(module, "injected_fault") : NULL;

	(void)state;
	fault = mmap(NULL, sizeof(*fault), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (!pointer || fault == MAP_FAILED)
		return -1;
	*pointer = fault;
	(void)dlopen(SECURE_DIR "/pam_debug.so", RTLD_NOW); /* loading it for each login would take most of the time */
	return 0;
}

#define WITH_FAULTS(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(int argc, char *argv[])
{
	const struct CMUnitTest tests[] = {
		WITH_FAULTS(test_first_login_is_confined_or_refused),
		WITH_FAULTS(test_later_login_is_confined_or_refused),
		WITH_FAULTS(test_login_with_several_jobs_is_confined_to_one_or_refused),
		WITH_FAULTS(test_pbs_login_is_confined_or_refused),
		WITH_FAULTS(test_user_without_a_job_stays_refused),
		WITH_FAULTS(test_user_with_a_low_uid_is_not_taken_for_a_system_account),
		WITH_FAULTS(test_login_that_the_kernel_does_not_move_stays_refused),
		WITH_FAULTS(test_login_that_could_open_a_foreign_gpu_stays_refused),
		WITH_FAULTS(test_cron_job_is_fenced_or_refused),
		WITH_FAULTS(test_root_passes_before_any_call_that_could_fail),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, load_module, NULL);
}
