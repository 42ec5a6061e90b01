#include <string.h>

#include "scratch.h"

/* All that the blocks promise, asked of the real libpam. */
static void assert_guarded(void)
{
	static const char *const types[] = {"account", "session"};

	for (size_t i = 0; i < LENGTH(types); i++) {
		assert_true(passes(types[i], USER, "success"));
		assert_false(passes(types[i], USER, "perm_denied"));
		assert_false(passes(types[i], USER, "session_err"));
		assert_false(passes(types[i], USER, NULL));
		assert_true(passes(types[i], ADMIN, "success"));
		assert_true(passes(types[i], ADMIN, NULL));
		assert_true(passes(types[i], ROOT, "ignore"));
		assert_true(passes(types[i], ROOT, NULL));
	}
}

static void assert_refused(const char *cause)
{
	const char *before = get(SSHD);

	assert_contains(gpu_adopt("enable", 1), cause);
	assert_string_equal(get(SSHD), before);
}

static void test_debian_stack_is_guarded(void **state)
{
	(void)state;
	put_debian("");
	gpu_adopt("enable", 0);
	assert_guarded();
	assert_contains(get(SSHD), "pam_nologin.so\n# BEGIN");
	assert_contains(get(SSHD), "pam_env.so # [1]\n# BEGIN");
}

static void test_local_user_does_not_skip_the_module_on_el(void **state)
{
	(void)state;
	put_el("");
	assert_null(strstr(gpu_adopt("enable", 0), "will now need a job"));
	assert_guarded();
}

static void test_pam_slurm_adopt_is_replaced_in_every_known_form(void **state)
{
	static const char *const forms[] = {
		"account required pam_slurm_adopt.so\n",
		"-account\tsufficient \\\n /opt/slurm/pam_slurm_adopt.so # ours\naccount required pam_deny.so\n",
		"account sufficient pam_slurm_adopt.so action_no_jobs=ignore\naccount required pam_slurm_adopt.so\n",
		"account [success=1 default=ignore] pam_slurm_adopt.so\naccount requisite pam_deny.so\n",
		"account [default=1] pam_permit.so\naccount required pam_slurm_adopt.so\n",
		"account required pam_slurm_adopt.so\nsession required pam_slurm_adopt.so\n",
		"account include slurm\n",
	};

	(void)state;
	put("/etc/pam.d/slurm", "account sufficient pam_slurm_adopt.so\naccount required pam_deny.so\n");
	for (size_t i = 0; i < LENGTH(forms); i++) {
		put_debian(forms[i]);
		assert_contains(gpu_adopt("enable", 0), "replacing this pam_slurm_adopt.so line");
		assert_guarded();
	}
}

static void test_pam_access_still_limits_root_and_its_staff_are_named(void **state)
{
	(void)state;
	put_debian("account sufficient pam_slurm_adopt.so\naccount required pam_access.so\n");
	assert_contains(gpu_adopt("enable", 0), "sshd:5: people whom pam_access.so admits");
	assert_true(passes("account", USER, "success"));
	assert_false(passes("account", USER, "perm_denied"));
	assert_false(passes("account", ROOT, "ignore"));
}

static void test_staff_of_an_earlier_rule_are_named_unless_they_are_admins(void **state)
{
	(void)state;
	put_debian("account sufficient pam_succeed_if.so user ingroup " ADMIN "\n"
		   "account sufficient pam_succeed_if.so uid < 1000\n"
		   "account sufficient pam_listfile.so item=user sense=allow file=/etc/staff\n"
		   "account [success=ignore default=1] pam_succeed_if.so user notingroup operators\n"
		   "account required pam_slurm_adopt.so\n");
	const char *output = gpu_adopt("enable", 0);
	assert_null(strstr(output, "sshd:4:"));
	assert_null(strstr(output, "sshd:5:"));
	assert_contains(output, "sshd:6: people whom pam_listfile.so admits");
	assert_contains(output, "sshd:7: people whom pam_succeed_if.so admits");
}

static void test_arguments_are_kept_unless_they_fail_open(void **state)
{
	(void)state;
	put_debian("account required pam_slurm_adopt.so nodename=n1 action_adopt_failure=allow action_unknown=allow "
		   "action_generic_failure=ignore action_no_jobs=ignore [admins=a b]\n");
	assert_contains(gpu_adopt("enable", 0), "sshd:4: dropping action_adopt_failure=allow");
	assert_contains(get(SSHD),
			"account [success=4 ignore=4 default=ignore] pam_gpu_adopt.so nodename=n1 [admins=a b]\n");
	assert_contains(get(SSHD),
			"session [success=4 ignore=4 default=ignore] pam_gpu_adopt.so nodename=n1 [admins=a b]\n");
	assert_contains(get(SSHD), "ingroup b\n");
}

static void test_hand_written_lines_are_taken_over(void **state)
{
	(void)state;
	put_debian("account required pam_gpu_adopt.so disable_x11=1\nsession required pam_gpu_adopt.so\n");
	gpu_adopt("enable", 0);
	assert_guarded();
	assert_contains(get(SSHD), "session [success=4 ignore=4 default=ignore] pam_gpu_adopt.so disable_x11=1\n");
}

static void test_second_run_changes_nothing_until_the_settings_do(void **state)
{
	(void)state;
	put_debian("account required pam_slurm_adopt.so log_level=debug\n");
	gpu_adopt("enable", 0);
	const char *enforcing = get(SSHD), *settings = get(SETTINGS);
	assert_contains(gpu_adopt("enable", 0), "Already enabled");

	put(SETTINGS, "enforce = no\nadmins = hpc\n");
	gpu_adopt("enable", 0);
	assert_contains(get(SSHD), "\naccount required pam_slurm_adopt.so log_level=debug\n");
	assert_contains(get(SSHD), "ingroup hpc\n");
	assert_null(strstr(get(SSHD), ADMIN));

	put(SETTINGS, "%s", settings);
	gpu_adopt("enable", 0);
	assert_string_equal(get(SSHD), enforcing);
}

static void test_session_block_goes_before_a_short_cut_that_would_pass_it(void **state)
{
	(void)state;
	put(SSHD, "account required pam_unix.so\nsession required pam_systemd.so\n"
		  "session sufficient pam_permit.so\nsession required pam_deny.so\n");
	gpu_adopt("enable", 0);
	assert_guarded();
}

static void test_session_block_stays_out_of_a_jump(void **state)
{
	(void)state;
	put(SSHD,
	    "account required pam_unix.so\nsession required pam_systemd.so\n"
	    "session [default=1] pam_permit.so\nsession sufficient pam_unix.so\nsession required pam_permit.so\n");
	gpu_adopt("enable", 0);
	assert_contains(get(SSHD), "pam_systemd.so\n# BEGIN");
	assert_guarded();
}

static void test_dry_run_shows_a_diff_and_writes_nothing(void **state)
{
	(void)state;
	put_debian("account required pam_slurm_adopt.so\n");
	const char *before = get(SSHD);
	assert_contains(gpu_adopt("enable --dry-run", 0), "\n-account required pam_slurm_adopt.so\n");
	assert_string_equal(get(SSHD), before);
}

static void test_generated_file_is_never_edited(void **state)
{
	(void)state;
	put_debian("");
	put("/etc/pam.d/common-account", "account required pam_slurm_adopt.so\n");
	assert_refused("common-account:1: this line has to go, but the file is written by pam-auth-update");
	put(SSHD, "# Generated by authselect\naccount required pam_unix.so\nsession required pam_unix.so\n");
	assert_refused("written by authselect");
}

static void test_unsafe_edits_are_refused_with_their_cause(void **state)
{
	static const char *const cases[][2] = {
		{"session sufficient pam_unix.so\n", "sshd:4: pam_unix.so lets some logins skip"},
		{"account required pam_succeed_if.so uid >= 1000\n", "sshd:4: this line locks root out"},
		{"account [success=ok ignore=1 default=bad] pam_slurm_adopt.so\n"
		 "account required pam_succeed_if.so uid > 0\n",
		 "sshd:4: the edit would lock root out"},
		{"account include missing\n", "sshd:4: this line is malformed or includes a missing file"},
		{"account required pam_unix.so\r\n", "sshd:4: libpam misreads"},
		{"account required pam_unix.so \\\n\n", "sshd:4: releases of libpam differ"},
		{"account required pam_slurm_adopt.so service=login\n", "would keep the module idle"},
		{"account required pam_slurm_adopt.so action_unknown=oldest\n", "action_unknown cannot be"},
		{"# BEGIN gpu-adopt\n", "sshd:4: this block has no end"},
	};

	(void)state;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		put_debian(cases[i][0]);
		assert_refused(cases[i][1]);
	}
	put(SSHD, "account required pam_unix.so\n");
	assert_refused("session include other");
	put(SSHD, "account optional pam_deny.so\nsession required pam_unix.so\n");
	assert_refused("no account line succeeds for root");
}

static void test_jobless_users_get_in_only_where_the_settings_mean_it(void **state)
{
	(void)state;
	put(SETTINGS, "action_no_jobs = ignore\n");
	put_debian("account sufficient pam_slurm_adopt.so\naccount required pam_access.so\n");
	assert_refused("sshd:4: the edit would admit users who have no job");
	put_debian("account required pam_slurm_adopt.so\n");
	gpu_adopt("enable", 0);
	assert_true(passes("account", USER, "ignore"));
}

static void test_bad_usage_exits_with_2(void **state)
{
	(void)state;
	assert_contains(gpu_adopt("enable sshd", 2), "Usage:");
	assert_contains(gpu_adopt("enable --service ../passwd", 2), "Usage:");
	assert_contains(gpu_adopt("disable --root ''", 2), "Usage:");
	assert_contains(gpu_adopt("enable --help", 0), "Examples:");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_debian_stack_is_guarded),
		SCRATCH_TEST(test_local_user_does_not_skip_the_module_on_el),
		SCRATCH_TEST(test_pam_slurm_adopt_is_replaced_in_every_known_form),
		SCRATCH_TEST(test_pam_access_still_limits_root_and_its_staff_are_named),
		SCRATCH_TEST(test_staff_of_an_earlier_rule_are_named_unless_they_are_admins),
		SCRATCH_TEST(test_arguments_are_kept_unless_they_fail_open),
		SCRATCH_TEST(test_hand_written_lines_are_taken_over),
		SCRATCH_TEST(test_second_run_changes_nothing_until_the_settings_do),
		SCRATCH_TEST(test_session_block_goes_before_a_short_cut_that_would_pass_it),
		SCRATCH_TEST(test_session_block_stays_out_of_a_jump),
		SCRATCH_TEST(test_dry_run_shows_a_diff_and_writes_nothing),
		SCRATCH_TEST(test_generated_file_is_never_edited),
		SCRATCH_TEST(test_unsafe_edits_are_refused_with_their_cause),
		SCRATCH_TEST(test_jobless_users_get_in_only_where_the_settings_mean_it),
		SCRATCH_TEST(test_bad_usage_exits_with_2),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
