/* What an ordinary user meets, for each state of their jobs and of the node. */
#include "rig.h"

#define NO_JOBS DENIED "you have no active jobs on this node\n  Start one with salloc"

static void assert_not_confined(const char *cause)
{
	assert_int_equal(session("alice", 0), PAM_SESSION_ERR);
	assert_contains(said, DENIED "could not confine this login to job 7: ");
	assert_contains(said, cause);
	assert_contains(logged(), "reason=enforcement");
}

TEST(test_user_without_a_job_is_refused_and_logged_in_one_line)
{
	step_start("6." EXTERN, BOB, RUNNING);
	step_start("7." EXTERN, ALICE, DEAD);
	assert_refused("alice", NO_JOBS);
	assert_contains(
		logged(),
		"user=alice source=\"login 1\\x0a\" job=- why=- gpus=- enforcer=- result=refused microseconds=");
	assert_string_equal(strstr(logged(), " reason="),
			    " reason=no-job detail=\"you have no active jobs on this node\"\n");
}

TEST(test_account_phase_passes_a_jobs_owner_without_a_word)
{
	step_start("7." EXTERN, ALICE, RUNNING);
	assert_int_equal(account("alice", 0), PAM_SUCCESS);
	assert_string_equal(said, "");
	assert_string_equal(logged(), "");
	assert_refused("bob", NO_JOBS);
}

TEST(test_reused_job_number_is_not_credited_to_its_last_owner)
{
	step_start("7." EXTERN, BOB, RUNNING);
	assert_int_equal(account("alice", 0), PAM_PERM_DENIED);
	assert_ok(unlink("spool/n1_7." EXTERN));
	(void)deadline_pause(deadline_in(50), 50); /* sockets are told apart by their time, which the kernel rounds */
	step_start("7." EXTERN, ALICE, RUNNING);
	assert_int_equal(account("alice", 0), PAM_SUCCESS);
}

TEST(test_starting_job_is_waited_for)
{
	step_start_late("7." EXTERN, ALICE, STARTING);
	assert_int_equal(account("alice", 0), PAM_SUCCESS);
}

TEST(test_step_that_hangs_up_once_is_not_forgotten)
{
	step_start_late("7." EXTERN, ALICE, HANGS_UP);
	(void)deadline_pause(deadline_in(1200), 1200); /* until a listing of the spool directory is remembered */
	assert_int_equal(account("bob", 0), PAM_PERM_DENIED);
	assert_int_equal(account("alice", 0), PAM_SUCCESS);
}

TEST(test_job_that_stays_starting_is_refused)
{
	step_start("7." EXTERN, ALICE, STARTING);
	assert_int_equal(account("alice", 0), PAM_PERM_DENIED);
	assert_string_equal(said, DENIED "job 7 is still starting on n1\n  Try again in a moment. ");
}

TEST(test_ending_job_is_refused)
{
	step_start("7." EXTERN, ALICE, ENDING);
	assert_refused("alice", "no active jobs on this node: job 7 is ending");
}

TEST(test_job_without_extern_step_names_the_missing_flag)
{
	step_start("7.4294967291", ALICE, RUNNING);
	assert_refused("alice", "job 7 has no extern step for a login to join\n  Ask an admin for PrologFlags=Contain");
}

TEST(test_absent_slurmd_is_named_but_its_jobs_still_count)
{
	assert_ok(unlink("slurmd-runs"));
	assert_refused("alice", DENIED "slurmd is not running\n");
	step_start("7." EXTERN, ALICE, RUNNING);
	assert_int_equal(account("alice", 0), PAM_SUCCESS);
}

TEST(test_others_stuck_or_garbled_steps_neither_bar_nor_admit)
{
	step_start("5." EXTERN, BOB, STUCK);
	step_start("6." EXTERN, BOB, GARBAGE);
	step_start("7." EXTERN, ALICE, RUNNING);
	assert_int_equal(account("alice", 0), PAM_SUCCESS);
	assert_refused("bob", "is yours: its slurmstepd does not answer");
}

TEST(test_newest_running_job_is_chosen)
{
	step_start("9." EXTERN, ALICE, RUNNING);
	step_start("10." EXTERN, ALICE, RUNNING);
	step_start("11." EXTERN, ALICE, ENDING);
	assert_int_equal(session("alice", 0), PAM_SESSION_ERR);
	assert_contains(logged(), " job=10 why=newest ");
}

TEST(test_missing_failing_or_idle_helper_refuses_the_session)
{
	step_start("7." EXTERN, ALICE, RUNNING);
	assert_not_confined("prepare-job: No such file or directory");
	put_helper("read line; echo noise; echo the kernel said no >&2; exit 1");
	assert_not_confined("7: the kernel said no\n");
	put_helper("exit 0");
	assert_not_confined("the job ended while it was being prepared");
}

TEST(test_hanging_helper_refuses_the_session)
{
	step_start("7." EXTERN, ALICE, RUNNING);
	put_helper("exec sleep 600");
	assert_not_confined("prepare-job: Connection timed out");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_NODE(test_user_without_a_job_is_refused_and_logged_in_one_line),
		ON_NODE(test_account_phase_passes_a_jobs_owner_without_a_word),
		ON_NODE(test_reused_job_number_is_not_credited_to_its_last_owner),
		ON_NODE(test_starting_job_is_waited_for),
		ON_NODE(test_step_that_hangs_up_once_is_not_forgotten),
		ON_NODE(test_job_that_stays_starting_is_refused),
		ON_NODE(test_ending_job_is_refused),
		ON_NODE(test_job_without_extern_step_names_the_missing_flag),
		ON_NODE(test_absent_slurmd_is_named_but_its_jobs_still_count),
		ON_NODE(test_others_stuck_or_garbled_steps_neither_bar_nor_admit),
		ON_NODE(test_newest_running_job_is_chosen),
		ON_NODE(test_missing_failing_or_idle_helper_refuses_the_session),
		ON_NODE(test_hanging_helper_refuses_the_session),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
