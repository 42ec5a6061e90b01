/* doctor on sshd, the kernel's cgroups, the fence and SELinux. */
#include "clinic.h"

#define SITE_CONF "/etc/ssh/sshd_config.d/10-site.conf"
#define AUDIT_LOG "/var/log/audit/audit.log"
#define DROP_IN "/user-runtime-dir@.service.d/gpu-adopt.conf"

TEST(test_use_pam_goes_by_its_first_value)
{
	assert_string_equal(finding("sshd.pam").level, "ok");
	put(SITE_CONF, "Match User backup\n  UsePAM no\n");
	assert_problems("");
	put(SITE_CONF, "# hardened\n\tusepam=\"No\" # why\r\n");
	assert_cured_at("sshd.use-pam", "fault", SITE_CONF ":2");
	put(SSHD_CONF, "#UsePAM yes\nMatch Group sftp\n  ForceCommand internal-sftp\n");
	assert_cured_at("sshd.use-pam", "fault", SSHD_CONF ":");
}

TEST(test_config_that_includes_itself_ends)
{
	put(SSHD_CONF, "Include " SSHD_CONF " " SSHD_CONF "\n");
	assert_contains(unchecked(), "UsePAM");
}

TEST(test_another_service_name)
{
	put(SITE_CONF, "PAMServiceName sshd-hpc\n");
	put("/etc/pam.d/other", "@include common-account\n@include common-session\n");
	assert_cured_at("sshd.pam-service", "fault", SITE_CONF ":1");
	assert_problems("");

	sh("gpu-adopt disable --root \"$PWD\" --service sshd-hpc");
	assert_contains(assert_cured("pam.wrong-file", "fault").fix, "--service sshd-hpc");
}

TEST(test_keyboard_interactive_escapes_only_pam_slurm_adopt)
{
	put(SITE_CONF, "ChallengeResponseAuthentication yes\n");
	assert_problems("");
	put_debian("account required pam_slurm_adopt.so\n");
	assert_cured_at("sshd.keyboard-interactive", "fault", SSHD ":4");
}

TEST(test_penalties_matter_only_to_a_gate_in_the_account_phase)
{
	static const char *const settings[] = {"", "PerSourcePenalties yes", "PerSourcePenalties crash:30 # site"};

	put(SSHD, "%saccount required pam_slurm.so\n", get(SSHD));
	assert_problems("");
	put("/usr/libexec/openssh/sshd-session", "%s", "");
	put(SITE_CONF, "PerSourcePenaltyExemptList 192.0.2.0/24\n");
	assert_problems("");
	for (size_t i = 0; i < LENGTH(settings); i++) {
		put(SSHD_CONF, "UsePAM yes\n%s\n", settings[i]);
		assert_cured("sshd.penalties", "warning");
	}
	assert_contains(get(SSHD_CONF), "\nPerSourcePenalties crash:30 authfail:0\n");

	put(SSHD_CONF, "UsePAM yes\n");
	sh("sed -i /pam_slurm/d etc/pam.d/sshd");
	assert_problems("");
}

TEST(test_cgroups_that_are_not_mounted)
{
	assert_contains(finding("cgroup.mode").message, "v2");
	sh("rm sys/fs/cgroup/*");
	stub("mount", "[ $2 = cgroup2 ]; touch $4/cgroup.controllers");
	assert_cured("cgroup.unmounted", "fault");

	sh("rm sys/fs/cgroup/*");
	put("/sys/fs/cgroup/freezer/tasks", "%s", "");
	stub("mount", "[ $4 = devices ]; touch $6/tasks");
	assert_cured_at("cgroup.controller", "fault", "/sys/fs/cgroup/devices:");
	assert_contains(finding("cgroup.mode").message, "v1");
}

TEST(test_favordynmods_is_a_tip_from_linux_6)
{
	put("/proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw,nsdelegate\n");
	put("/proc/sys/kernel/osrelease", "5.15.0\n");
	assert_problems("");
	assert_null(strstr(get("/report"), "favordynmods"));
	put("/proc/sys/kernel/osrelease", "6.1.0\n");
	stub("mount", "sed -i \"s/$/,$2/\" proc/self/mountinfo");
	assert_cured("cgroup.favordynmods", "ok");
}

TEST(test_fence_that_is_off_or_has_a_gap)
{
	assert_string_equal(finding("systemd.fence").level, "ok");
	put("/etc/pam.d/cron", "@include common-session\n");
	assert_cured_at("systemd.cron", "warning", "/etc/pam.d/cron:");
	put(SETTINGS, "fence = no\n");
	assert_cured_at("systemd.fence-off", "warning", SETTINGS ":1");

	put("/etc/systemd/system" DROP_IN, "%s", "");
	assert_cured_at("systemd.drop-in", "warning", "/etc/systemd/system" DROP_IN ":");
	stub("meson", "touch ." UNIT_DIR DROP_IN);
	sh("rm ." UNIT_DIR DROP_IN);
	assert_cured_at("systemd.drop-in", "warning", UNIT_DIR DROP_IN ":");
	assert_problems("");
}

TEST(test_selinux_without_our_policy)
{
	put("/etc/selinux/config", "# SELINUX=enforcing\nSELINUX=permissive\n");
	assert_problems("");
	put("/etc/selinux/config", "# The state\nSELINUX=enforcing\n");
	put(AUDIT_LOG, "%s", "");
	stub("semodule", "mkdir -p var/lib/selinux/targeted/active/modules/$2/$(basename $4 .pp)");
	stub("restorecon", "[ -d .$2 ]");
	assert_cured("selinux.policy", "fault");
	assert_string_equal(finding("selinux.state").level, "ok");
}

static const char *denial(const char *domain, const char *target)
{
	return formatted(
		"type=AVC msg=audit(1700000000.1:9): avc:  denied  { write } for  pid=7 comm=\"sshd\" name=\"%s\" "
		"scontext=system_u:system_r:%s:s0 tcontext=system_u:object_r:var_spool_t:s0 tclass=sock_file "
		"permissive=0\n",
		target, domain);
}

TEST(test_selinux_denials_of_either_sshd_domain)
{
	static const char *const domains[] = {"sshd_t", "sshd_session_t", "gpu_adopt_t"};

	put("/sys/fs/selinux/enforce", "1");
	put("/var/lib/selinux/targeted/active/modules/200/gpu_adopt/cil", "%s", "");
	put(AUDIT_LOG, "%s%s", denial("sshd_t", "authorized_keys"), denial("httpd_t", "slurm"));
	assert_problems("");

	stub("audit2allow", "grep denied >$2.pp");
	stub("semodule", "[ -s $4 ]; echo 'type=MAC_POLICY_LOAD msg=audit(1700000001.1:10): res=1' >>." AUDIT_LOG);
	for (size_t i = 0; i < LENGTH(domains); i++) {
		put(AUDIT_LOG, "%s", denial(domains[i], "gpu01_7.4294967292"));
		assert_contains(assert_cured("selinux.denial", "warning").message, "gpu01_7.4294967292");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CLINIC_TEST(test_use_pam_goes_by_its_first_value),
		CLINIC_TEST(test_config_that_includes_itself_ends),
		CLINIC_TEST(test_another_service_name),
		CLINIC_TEST(test_keyboard_interactive_escapes_only_pam_slurm_adopt),
		CLINIC_TEST(test_penalties_matter_only_to_a_gate_in_the_account_phase),
		CLINIC_TEST(test_cgroups_that_are_not_mounted),
		CLINIC_TEST(test_favordynmods_is_a_tip_from_linux_6),
		CLINIC_TEST(test_fence_that_is_off_or_has_a_gap),
		CLINIC_TEST(test_selinux_without_our_policy),
		CLINIC_TEST(test_selinux_denials_of_either_sshd_domain),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
