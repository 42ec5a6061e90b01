/* Who is let in unconfined, and what the settings change. */
#include "rig.h"

static void assert_both(const char *user, int status)
{
	assert_int_equal(account(user, 0), status);
	assert_string_equal(said, "");
	assert_int_equal(session(user, 0), status);
}

static void break_everything(void)
{
	put(SETTINGS, "enforce = perhaps\n");
	assert_ok(unlink("." SLURM_CONF));
	assert_ok(unlink("slurmd-runs"));
}

TEST(test_root_and_system_accounts_pass_whatever_is_broken)
{
	break_everything();
	assert_both("backup", PAM_IGNORED);
	assert_string_equal(said, "");
	assert_ok(unlink("nss/passwd"));
	assert_both("root", PAM_IGNORED);
	assert_string_equal(said, "");
	assert_false(file_exists("run"));
}

TEST(test_low_uid_from_a_directory_is_an_ordinary_user)
{
	assert_refused("early", "no active jobs");
}

TEST(test_unknown_user_is_refused)
{
	assert_both("mallory", PAM_USER_UNKNOWN);
}

TEST(test_admin_gets_in_and_is_told_so)
{
	assert_both("ops", PAM_SUCCESS);
	assert_string_equal(said, "This login is not confined to a job. You are let in as an admin: you have no active "
				  "jobs on this node. ");
	assert_contains(logged(), "result=admin");
	step_start("7." EXTERN, OPS, RUNNING);
	assert_both("ops", PAM_SUCCESS);
	assert_contains(said, "could not confine this login to job 7");
	break_everything();
	assert_both("ops", PAM_SUCCESS);
}

TEST(test_admins_setting_names_groups_only)
{
	put(SETTINGS, "admins = alice, students\n");
	assert_both("bob", PAM_SUCCESS);
	assert_refused("alice", "no active jobs");
	assert_refused("ops", "no active jobs");
}

TEST(test_broken_settings_refuse_ordinary_users)
{
	step_start("7." EXTERN, ALICE, RUNNING);
	put(SETTINGS, "enforce = perhaps\n");
	assert_refused("alice", "gpu-adopt.conf:1: enforce cannot be \"perhaps\"");
}

TEST(test_exempt_users_and_groups_are_never_adopted)
{
	step_start("7." EXTERN, ALICE, RUNNING);
	put(SETTINGS, "exempt = alice @students @early\n");
	assert_both("bob", PAM_SUCCESS);
	assert_both("alice", PAM_SUCCESS);
	assert_string_equal(said, "This login is not confined to a job: you are exempt. ");
	assert_refused("early", "no active jobs");
}

TEST(test_enforce_no_only_logs)
{
	step_start("7." EXTERN, ALICE, RUNNING);
	put_helper(">helper-ran");
	put_stack("enforce=no", true);
	assert_both("bob", PAM_IGNORED);
	assert_contains(logged(), "result=would-refuse");
	assert_string_equal(said, "");
	assert_both("alice", PAM_IGNORED);
	assert_contains(logged(), "job=7 why=only gpus=- enforcer=- result=would-adopt");
	assert_false(file_exists("helper-ran"));
}

TEST(test_service_argument_limits_where_the_module_acts)
{
	put_stack("service=login", true);
	assert_both("alice", PAM_IGNORED);
	put_stack("service=sshd", true);
	assert_refused("alice", "no active jobs");
}

TEST(test_action_no_jobs_does_not_cover_a_job_that_cannot_be_entered)
{
	put_stack("action_no_jobs=ignore", true);
	step_start("7.0", BOB, RUNNING);
	assert_both("alice", PAM_IGNORED);
	assert_refused("bob", "no extern step");
}

TEST(test_action_unknown_decides_among_several_jobs)
{
	step_start("7." EXTERN, ALICE, RUNNING);
	step_start("8." EXTERN, ALICE, RUNNING);
	put_stack("action_unknown=deny", true);
	assert_refused("alice", "unable to determine source job");
	put_stack("action_unknown=allow", true);
	assert_both("alice", PAM_SUCCESS);
	assert_contains(logged(), "result=allowed");
}

TEST(test_action_adopt_failure_admits_only_a_jobs_owner)
{
	step_start("7." EXTERN, ALICE, RUNNING);
	put_stack("action_adopt_failure=allow", true);
	assert_both("alice", PAM_SUCCESS);
	assert_contains(said, "This login is not confined to a job: could not confine");
	assert_refused("bob", "no active jobs");
}

TEST(test_action_generic_failure_decides_without_a_scheduler)
{
	assert_ok(unlink("." SLURM_CONF));
	assert_refused("alice", "there is no slurm.conf in the usual places");
	put_stack("action_generic_failure=ignore", true);
	assert_both("alice", PAM_IGNORED);
	put_stack("action_generic_failure=allow", true);
	assert_both("alice", PAM_SUCCESS);
}

TEST(test_account_line_alone_refuses_and_names_the_missing_line)
{
	step_start("7." EXTERN, ALICE, RUNNING);
	put_stack("action_generic_failure=allow action_adopt_failure=allow", false);
	assert_int_equal(account("alice", 0), PAM_PERM_DENIED);
	assert_contains(said, "/etc/pam.d/sshd lacks the line \"session required pam_gpu_adopt.so\"");
	assert_int_equal(account("ops", 0), PAM_SUCCESS);
}

TEST(test_silent_flag_keeps_the_log_but_not_the_message)
{
	put_stack("colour=blue", true);
	assert_int_equal(account("alice", PAM_SILENT), PAM_PERM_DENIED);
	assert_string_equal(said, "");
	assert_contains(logged(), "unknown settings, ignored: colour\nuser=alice");
	assert_int_equal(session("ops", PAM_SILENT), PAM_SUCCESS);
	assert_string_equal(said, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_NODE(test_root_and_system_accounts_pass_whatever_is_broken),
		ON_NODE(test_low_uid_from_a_directory_is_an_ordinary_user),
		ON_NODE(test_unknown_user_is_refused),
		ON_NODE(test_admin_gets_in_and_is_told_so),
		ON_NODE(test_admins_setting_names_groups_only),
		ON_NODE(test_broken_settings_refuse_ordinary_users),
		ON_NODE(test_exempt_users_and_groups_are_never_adopted),
		ON_NODE(test_enforce_no_only_logs),
		ON_NODE(test_service_argument_limits_where_the_module_acts),
		ON_NODE(test_action_no_jobs_does_not_cover_a_job_that_cannot_be_entered),
		ON_NODE(test_action_unknown_decides_among_several_jobs),
		ON_NODE(test_action_adopt_failure_admits_only_a_jobs_owner),
		ON_NODE(test_action_generic_failure_decides_without_a_scheduler),
		ON_NODE(test_account_line_alone_refuses_and_names_the_missing_line),
		ON_NODE(test_silent_flag_keeps_the_log_but_not_the_message),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
