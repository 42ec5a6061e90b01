/* doctor on a PBS node. The lab has the findings that need a running one. */
#include "doctor/clinic.h"
#include "mom.h"

#define HOOKS MOM_HOME "/mom_priv/hooks/"

static int setup(void **state)
{
	int r = clinic_setup(state);

	sh("rm -r etc/slurm");
	put_pbs_conf();
	put(HOOKS "gpu_adopt.HK", "type=site\nenabled=true\n");
	put(HOOKS "pbs_cgroups.HK", "type=site\nenabled=false\n");
	/* This machine has no pbs-hook.qmgr for the shell to open, so that fix is compared and not run. */
	stub("qmgr", "echo enabled=false >." HOOKS "pbs_cgroups.HK");
	PUT_JOB("1.srv", .vnodes = "(gpu01:ncpus=1)");
	return r;
}

TEST(test_sound_node)
{
	assert_problems("");
	assert_string_equal(finding("pbs.setup").level, "ok");
	sh("rm -r ." MOM_HOME "/mom_priv/jobs");
	assert_problems("");
}

TEST(test_bad_pbs_conf_and_home)
{
	put("/etc/pbs.conf", "PBS_HOME=var/spool/pbs\nPBS_START_MOM=1\n");
	when_editing("s,=,=/,");
	assert_cured("pbs.config", "fault");
	put("/etc/pbs.conf", "PBS_HOME=/etc/pbs.conf\nPBS_START_MOM=1\n");
	when_editing("s,=.*,=" MOM_HOME ",");
	assert_cured("pbs.home", "fault");
}

TEST(test_login_node)
{
	put("/etc/pbs.conf", "PBS_HOME=" MOM_HOME "\nPBS_START_MOM=0\n");
	assert_cured("pbs.no-mom", "fault");
	assert_string_equal(finding("pbs.no-compute-node").level, "ok");
}

TEST(test_unreadable_job_files)
{
	assert_ok(truncate(PUT_JOB("2[1].srv"), 900));
	stub("qrerun", "rm \"." JOBS_DIR "$1.JB\"");
	assert_cured("pbs.job-file", "warning");
	PUT_JOB("3.srv", .version = 2400);
	assert_string_equal(finding("pbs.job-file").level, "fault");
	assert_contains(finding("pbs.job-file").message, "layout 2400");
}

TEST(test_settings)
{
	put(SETTINGS, "pbs_cgroup = jobs/%%x\n");
	assert_cured("pbs.cgroup-path", "fault");
	PUT_JOB("2.srv", .vnodes = "(other:ncpus=1)", .hosts = "other/0");
	PUT_JOB("3.srv", .vnodes = "(other:ncpus=1)", .hosts = "other/0");
	assert_problems("pbs.node-name");
	assert_contains(finding("pbs.node-name").message, "nodename");
}

TEST(test_hooks)
{
	put(HOOKS "pbs_cgroups.HK", "enabled=true\n");
	assert_cured("pbs.cgroups-hook", "warning");
	put(HOOKS "gpu_adopt.HK", "enabled=false\n");
	assert_problems("pbs.no-hook");
	assert_string_equal(finding("pbs.no-hook").fix, "qmgr <" HELPER_DIR "/pbs-hook.qmgr");

	put(SETTINGS, "pbs_cgroup = jobs/%%j\n");
	put(HOOKS "pbs_cgroups.HK", "enabled=true\n");
	put(HOOKS "pbs_cgroups.CF", "{\"allow\": [\"b *:* rwm\", \"c *:* rwm\"]}");
	assert_problems("pbs.allow-list");
	put(HOOKS "pbs_cgroups.CF", "{\"allow\": [\"b *:* rwm\", \"c 1:* rwm\"]}");
	assert_problems("");
}

TEST(test_missing_controller)
{
	put("/sys/fs/cgroup/cgroup.controllers", "cpuset memory\n");
	assert_problems("pbs.controller");
	assert_contains(finding("pbs.controller").message, "no cpu cgroup controller");
}

#define PBS_TEST(test) cmocka_unit_test_setup_teardown(test, setup, image_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		PBS_TEST(test_sound_node),         PBS_TEST(test_bad_pbs_conf_and_home),
		PBS_TEST(test_login_node),         PBS_TEST(test_unreadable_job_files),
		PBS_TEST(test_settings),           PBS_TEST(test_hooks),
		PBS_TEST(test_missing_controller),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
