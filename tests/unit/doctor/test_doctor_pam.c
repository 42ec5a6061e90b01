/* doctor on PAM stacks and on our own settings. */
#include "clinic.h"

#define SLURMS "account required pam_slurm_adopt.so\n"
#define OURS "account required pam_gpu_adopt.so\n"
#define OUR_SESSION "session required pam_gpu_adopt.so\n"

static void append(const char *path, const char *text)
{
	put(path, "%s%s", get(path), text);
}

static void enable(void)
{
	sh("gpu-adopt enable --root \"$PWD\"");
}

static void drop_pam_systemd(void)
{
	sh("sed -i /pam_systemd/d etc/pam.d/*");
}

TEST(test_enabled_stacks_are_clean)
{
	assert_problems("");
	assert_string_equal(finding("pam.stack").level, "ok");
	put_el("");
	enable();
	assert_problems("");
}

TEST(test_stock_stack_is_not_enabled)
{
	put_debian("");
	assert_cured_at("pam.not-enabled", "fault", SSHD ":");
	assert_problems("");
}

TEST(test_gate_that_does_not_adopt_is_not_enough)
{
	put_debian("account required pam_slurm.so\n");
	assert_cured("pam.not-enabled", "fault");
}

TEST(test_pam_systemd_is_the_first_fault_of_pam_slurm_adopt_on_an_el_stack)
{
	put_el(SLURMS);
	assert_problems("pam.systemd pam.unreached pam.slurm-adopt");
	assert_cured_at("pam.systemd", "fault", "/etc/pam.d/password-auth:4");
	assert_problems("");
}

TEST(test_pam_systemd_is_found_two_levels_down)
{
	put_debian(SLURMS);
	drop_pam_systemd();
	append(SSHD, "session substack one\n");
	put("/etc/pam.d/one", "session include two\n");
	put("/etc/pam.d/two", "# logind\n-session optional pam_systemd.so\n");
	assert_cured_at("pam.systemd", "fault", "/etc/pam.d/two:2");
}

TEST(test_pam_systemd_is_harmless_if_it_is_not_installed_or_only_for_staff)
{
	put_debian(SLURMS);
	drop_pam_systemd();
	append(SSHD, "session [success=ok default=1] pam_listfile.so\nsession optional pam_systemd.so\n");
	assert_problems("pam.admins-locked-out pam.slurm-adopt");
	put_debian(SLURMS);
	sh("rm ." MODULES "/pam_systemd.so");
	assert_problems("pam.admins-locked-out pam.slurm-adopt");
	assert_cured_at("pam.admins-locked-out", "warning", SSHD ":4");
}

TEST(test_pam_slurm_adopt_as_its_manual_says_only_warns)
{
	put_debian("-account sufficient pam_slurm_adopt.so\naccount required pam_access.so\n");
	put("/etc/security/access.conf", "+:root (wheel):ALL\n-:ALL:ALL\n");
	drop_pam_systemd();
	assert_problems("pam.slurm-adopt");
	assert_cured_at("pam.slurm-adopt", "warning", SSHD ":4");
}

TEST(test_session_line_before_pam_systemd)
{
	put_debian(OURS OUR_SESSION);
	assert_contains(assert_cured_at("pam.session-order", "fault", SSHD ":5").message, "(common-session:4)");
	assert_problems("");
}

TEST(test_pam_systemd_added_after_our_block)
{
	append(SSHD, "session optional pam_systemd.so\n");
	assert_cured("pam.session-order", "fault");
}

TEST(test_local_users_skip_a_line_after_an_el_include)
{
	put_el(SLURMS);
	assert_contains(assert_cured_at("pam.unreached", "fault", SSHD ":4").message,
			"pam_localuser.so (password-auth:2)");

	put_el(OURS);
	append(SSHD, OUR_SESSION);
	assert_contains(assert_cured_at("pam.unreached", "warning", SSHD ":4").message, "only the session line");
}

TEST(test_session_line_that_a_jump_passes)
{
	put_debian(OURS);
	append(SSHD, "session [success=1 default=ignore] pam_localuser.so\n" OUR_SESSION);
	assert_cured_at("pam.unreached", "fault", SSHD ":11");
}

TEST(test_pam_access_with_no_closing_rule_admits_everyone)
{
	put_debian("account sufficient pam_access.so\n" SLURMS);
	drop_pam_systemd();
	put("/etc/security/access.conf", "+:(wheel):ALL\n-:ALL:ALL\n");
	assert_problems("pam.slurm-adopt");
	put("/etc/security/access.conf", "+:(wheel):ALL\n#-:ALL:ALL\n");
	assert_contains(assert_cured("pam.unreached", "fault").message, "everyone");
}

TEST(test_jobless_users_are_admitted)
{
	static const char *const lines[] = {
		"account required pam_slurm_adopt.so action_no_jobs=ignore\n",
		"-account sufficient pam_slurm_adopt.so\n",
	};

	for (size_t i = 0; i < LENGTH(lines); i++) {
		put_debian(lines[i]);
		assert_cured_at("pam.jobless-admitted", "fault", SSHD ":4");
		assert_problems("");
		assert_false(passes("account", USER, "perm_denied"));
	}
	put_debian("");
	append(SSHD, "session optional pam_gpu_adopt.so\n");
	assert_cured("pam.jobless-admitted", "fault");
}

TEST(test_admitting_jobless_users_by_the_settings_only_warns)
{
	put(SETTINGS, "# ours\n  Action_No_Jobs = ignore # for now\n");
	assert_cured_at("pam.jobless-admitted", "warning", SETTINGS ":2");
	assert_problems("");
}

TEST(test_optional_session_line_fails_open)
{
	put_debian(OURS);
	append(SSHD, "session optional pam_gpu_adopt.so\n");
	assert_cured_at("pam.refusal-ignored", "fault", SSHD ":10");
}

TEST(test_settings_changed_under_a_sufficient_stand_in)
{
	static const char *const settings[] = {"enforce = no\n", "action_no_jobs = ignore\n"};

	for (size_t i = 0; i < LENGTH(settings); i++) {
		put(SETTINGS, "%s", "");
		put_debian("account sufficient pam_slurm_adopt.so\naccount required pam_access.so\n");
		enable();
		assert_problems("");
		put(SETTINGS, "%s", settings[i]);
		assert_true(passes("account", USER, "ignore"));
		assert_cured("pam.stand-in", "fault");
		assert_false(passes("account", USER, i == 0 ? "ignore" : "perm_denied"));
	}
}

TEST(test_blocks_that_are_out_of_date_with_admins)
{
	put(SETTINGS, "admins = wheel\n");
	assert_contains(assert_cured("pam.admins-stale", "warning").message, "sudo is no longer");
	put(SETTINGS, "admins = wheel, staff\n");
	assert_contains(assert_cured("pam.admins-stale", "warning").message, "staff is new");
}

TEST(test_rollout_under_enforce_no)
{
	put(SETTINGS, "enforce = no\n");
	put_debian(SLURMS);
	enable();
	assert_problems("pam.systemd pam.admins-locked-out pam.not-enforcing");
	assert_cured_at("pam.not-enforcing", "warning", SETTINGS ":1");
	assert_problems("");

	put_debian("account required pam_gpu_adopt.so enforce=no\n");
	append(SSHD, "session required pam_gpu_adopt.so enforce=no\n");
	assert_cured("pam.not-enforcing", "warning");
	assert_problems("");
}

TEST(test_root_locked_out)
{
	put_debian("account sufficient pam_slurm_adopt.so\naccount required pam_deny.so\n");
	assert_cured_at("pam.root-locked-out", "fault", SSHD ":5");
	assert_true(passes("account", ROOT, "ignore"));

	put_debian("");
	enable();
	append(SSHD, "session required pam_succeed_if.so uid >= 1000\n");
	assert_cured("pam.root-locked-out", "fault");
	assert_true(passes("session", ROOT, "ignore"));
}

TEST(test_owners_of_jobs_locked_out)
{
	append(SSHD, "account required pam_succeed_if.so user = root\n");
	assert_cured("pam.users-locked-out", "fault");
}

TEST(test_plain_lines_have_no_rescue)
{
	put_debian(OURS);
	append(SSHD, OUR_SESSION);
	assert_problems("pam.no-rescue");
	assert_cured_at("pam.no-rescue", "warning", SSHD ":4");
	assert_true(passes("account", ROOT, NULL));
}

TEST(test_account_line_alone)
{
	put_debian(OURS);
	assert_cured_at("pam.no-session-line", "fault", SSHD ":4");
}

TEST(test_missing_modules)
{
	put_debian("-account required pam_slurm_adopt.so\n");
	sh("mkdir usr/lib/security && mv ." MODULES "/pam_slurm_adopt.so usr/lib/security/");
	assert_contains(assert_cured_at("pam.module-missing", "fault", SSHD ":4").message, "root too");

	put_debian("account required https://example.org/pam_slurm_adopt.so\n");
	assert_cured("pam.module-missing", "fault");

	append(SSHD, "-session optional pam_absent.so\n");
	assert_problems("");
	append(SSHD, "session required pam_limtis.so\n");
	assert_contains(assert_cured("pam.module-missing", "fault").message, "pam_limtis.so");
}

TEST(test_our_files_are_put_back_as_they_were_installed)
{
	stub("meson", "[ $1 = setup ] || : >\"$DESTDIR\"" MODULES "/pam_gpu_adopt.so");
	sh("rm ." MODULES "/pam_gpu_adopt.so");
	assert_problems("pam.module-missing");
	assert_cured("pam.module-missing", "fault");

	put("/var/lib/dpkg/info/libpam-gpu-adopt:amd64.list", "%s", "");
	stub("chroot", "[ \"$2 $5\" = 'apt-get libpam-gpu-adopt' ]; install /dev/null \"$1\"" HELPER_DIR "/watch-job");
	sh("rm ." HELPER_DIR "/watch-job");
	assert_cured_at("pam.helper-missing", "fault", HELPER_DIR "/watch-job:");
}

TEST(test_line_in_a_file_that_sshd_does_not_include)
{
	put_el("");
	put("/etc/pam.d/sshd.rpmsave", SLURMS);
	put("/etc/pam.d/system-auth", "account required pam_unix.so\n" SLURMS);
	assert_cured_at("pam.wrong-file", "fault", "/etc/pam.d/system-auth:2");
}

TEST(test_module_that_acts_in_another_service)
{
	put(SETTINGS, "service = login\n");
	assert_cured_at("pam.wrong-service", "fault", SETTINGS ":1");

	put_debian(SLURMS);
	sh("cp etc/pam.d/sshd etc/pam.d/hpnsshd && echo PAMServiceName hpnsshd >>." SSHD_CONF);
	assert_cured_at("pam.wrong-service", "fault", "/etc/pam.d/hpnsshd:4");
}

TEST(test_lines_that_libpam_cannot_use)
{
	sh("sed -i 's/$/\\r/' etc/pam.d/common-account");
	assert_cured_at("pam.syntax", "fault", "/etc/pam.d/common-account:1");
	append("/etc/pam.d/common-session", "session include nowhere\n");
	assert_cured_at("pam.syntax", "fault", "/etc/pam.d/common-session:5");
	append("/etc/pam.d/common-session", "session optional pam_env.so \\");
	assert_cured_at("pam.syntax", "fault", "/etc/pam.d/common-session:5");
	assert_problems("");
}

TEST(test_what_keeps_enable_from_working_is_named)
{
	put_debian("");
	append("/etc/pam.d/common-account", SLURMS);
	assert_contains(assert_cured_at("pam.cannot-enable", "warning", "/etc/pam.d/common-account:4").message,
			"pam-auth-update");
	assert_cured("pam.not-enabled", "fault");
}

TEST(test_slips_in_keys)
{
	put(SETTINGS, "\xef\xbb\xbf"
		      "Admin = sudo,wheel\r\nfence-memroy=2G");
	assert_problems("pam.setting-unknown pam.setting-unknown");
	assert_contains(finding("pam.setting-unknown").message, "Did you mean admins?");
	sh("%s", finding("pam.setting-unknown").fix);
	assert_contains(assert_cured_at("pam.setting-unknown", "warning", SETTINGS ":2").message, "fence_memory?");

	put(SETTINGS, "colour = \033[31mred\n");
	struct seen seen = assert_cured("pam.setting-unknown", "warning");
	assert_null(strstr(seen.message, "Did you mean"));
	assert_null(strchr(seen.message, '\033'));

	sh("sed -i 's/pam_gpu_adopt.so/& exmept=bob/' etc/pam.d/sshd");
	assert_problems("pam.setting-unknown");
	assert_cured("pam.setting-unknown", "warning");
	assert_contains(get(SSHD), "exempt=bob");
}

TEST(test_slips_in_values)
{
	put(SETTINGS, "action_adopt_failure = dney\n");
	assert_contains(assert_cured_at("pam.setting-bad", "fault", SETTINGS ":1").message, "Did you mean deny?");
	put(SETTINGS, "\nfence_memory = 2\n");
	assert_cured_at("pam.setting-bad", "fault", SETTINGS ":2");
	sh("sed -i 's/pam_gpu_adopt.so/& enforce=yse/' etc/pam.d/sshd");
	assert_cured("pam.setting-bad", "fault");
	assert_problems("");
}

TEST(test_settings_that_others_can_write)
{
	put(SETTINGS, "exempt = bob\n");
	sh("chmod 666 ." SETTINGS);
	assert_cured_at("pam.settings-file", "fault", SETTINGS ":");
}

TEST(test_settings_that_fail_open)
{
	static const char *const settings[] = {"action_adopt_failure=allow", "action_generic_failure=ignore",
					       "action_unknown=allow"};

	for (size_t i = 0; i < LENGTH(settings); i++) {
		put(SETTINGS, "%s\n", settings[i]);
		sh("sed -i 's/pam_gpu_adopt.so/& %s/' etc/pam.d/sshd", settings[i]);
		assert_cured("pam.fails-open", "warning");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CLINIC_TEST(test_enabled_stacks_are_clean),
		CLINIC_TEST(test_stock_stack_is_not_enabled),
		CLINIC_TEST(test_gate_that_does_not_adopt_is_not_enough),
		CLINIC_TEST(test_pam_systemd_is_the_first_fault_of_pam_slurm_adopt_on_an_el_stack),
		CLINIC_TEST(test_pam_systemd_is_found_two_levels_down),
		CLINIC_TEST(test_pam_systemd_is_harmless_if_it_is_not_installed_or_only_for_staff),
		CLINIC_TEST(test_pam_slurm_adopt_as_its_manual_says_only_warns),
		CLINIC_TEST(test_session_line_before_pam_systemd),
		CLINIC_TEST(test_pam_systemd_added_after_our_block),
		CLINIC_TEST(test_local_users_skip_a_line_after_an_el_include),
		CLINIC_TEST(test_session_line_that_a_jump_passes),
		CLINIC_TEST(test_pam_access_with_no_closing_rule_admits_everyone),
		CLINIC_TEST(test_jobless_users_are_admitted),
		CLINIC_TEST(test_admitting_jobless_users_by_the_settings_only_warns),
		CLINIC_TEST(test_optional_session_line_fails_open),
		CLINIC_TEST(test_settings_changed_under_a_sufficient_stand_in),
		CLINIC_TEST(test_blocks_that_are_out_of_date_with_admins),
		CLINIC_TEST(test_rollout_under_enforce_no),
		CLINIC_TEST(test_root_locked_out),
		CLINIC_TEST(test_owners_of_jobs_locked_out),
		CLINIC_TEST(test_plain_lines_have_no_rescue),
		CLINIC_TEST(test_account_line_alone),
		CLINIC_TEST(test_missing_modules),
		CLINIC_TEST(test_our_files_are_put_back_as_they_were_installed),
		CLINIC_TEST(test_line_in_a_file_that_sshd_does_not_include),
		CLINIC_TEST(test_module_that_acts_in_another_service),
		CLINIC_TEST(test_lines_that_libpam_cannot_use),
		CLINIC_TEST(test_what_keeps_enable_from_working_is_named),
		CLINIC_TEST(test_slips_in_keys),
		CLINIC_TEST(test_slips_in_values),
		CLINIC_TEST(test_settings_that_others_can_write),
		CLINIC_TEST(test_settings_that_fail_open),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
