/* The forms of doctor's report, and its options. */
#include "clinic.h"

#define DOCTOR "gpu-adopt doctor --root \"$PWD\" --node gpu01"

TEST(test_checklist_gives_the_place_the_cause_and_the_fix)
{
	assert_contains(gpu_adopt("doctor --node gpu01", 0), "\nNo fault and no warning");
	put_debian("account required pam_slurm_adopt.so\n");

	const char *report = gpu_adopt("doctor --node gpu01", 1);
	assert_contains(report, formatted("\nfault    pam.systemd  %s:4\n         pam_systemd runs after",
					  in_image("/etc/pam.d/common-session")));
	assert_contains(report, formatted("\n         Fix: gpu-adopt enable --root %s\n", in_image("")));
	assert_contains(report, "\n1 fault, 2 warnings.");
}

TEST(test_colour_is_for_terminals_only)
{
	assert_null(strchr(gpu_adopt("doctor", 0), '\033'));
	sh("TERM=xterm NO_COLOR= script -qec '" DOCTOR "' /dev/null");
	assert_contains(get("/output"), "\033[32mok");
	sh("TERM=xterm NO_COLOR=1 script -qec '" DOCTOR "' /dev/null && TERM=xterm script -qec '" DOCTOR
	   " --brief' /dev/null");
	assert_null(strchr(get("/output"), '\033'));
}

TEST(test_brief_is_the_same_on_nodes_with_the_same_problem)
{
	assert_string_equal(gpu_adopt("doctor --brief --node gpu01", 0), "ok\n");
	put(SETTINGS, "exmept = a\nadmnis = b\n");
	sh("rm ." GRES_CONF);

	const char *expected = formatted("fault gpu.numbering  %s\nwarning pam.setting-unknown  %s:1\n",
					 in_image(GRES_CONF), in_image(SETTINGS));
	assert_string_equal(gpu_adopt("doctor --brief --node gpu01", 1), expected);
	assert_string_equal(gpu_adopt("doctor --brief --node gpu02", 1), expected);
}

TEST(test_nothing_is_changed)
{
	put_el("account required pam_slurm_adopt.so\n");
	sh("list() { find . ! -name output -printf '%%p %%C@\\n'; }; before=$(list); ! " DOCTOR
	   " && [ \"$(list)\" = \"$before\" ]");
}

TEST(test_fixes_work_below_a_root_with_an_odd_name)
{
	put_debian("");
	put(SLURM_CONF, "TaskPlugin=task/cgroup\n");
	sh("mkdir \"it's \\$a b\" && mv etc \"it's \\$a b\" && for round in 1 2; do "
	   "gpu-adopt doctor --root \"$PWD\"/it*/ | sed -n 's/^ *Fix: //p' | head -1 | sh -e; done; "
	   "gpu-adopt doctor --root \"$PWD\"/it*");
}

TEST(test_bad_usage)
{
	static const char *const words[] = {"--json --brief", "--node ''", "--user root", "extra", "--colour"};

	for (size_t i = 0; i < LENGTH(words); i++)
		assert_contains(gpu_adopt(formatted("doctor %s", words[i]), 2), "Usage: gpu-adopt doctor");
	sh("! gpu-adopt doctor --root nowhere");
	assert_contains(get("/output"), "nowhere: No such file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CLINIC_TEST(test_checklist_gives_the_place_the_cause_and_the_fix),
		CLINIC_TEST(test_colour_is_for_terminals_only),
		CLINIC_TEST(test_brief_is_the_same_on_nodes_with_the_same_problem),
		CLINIC_TEST(test_nothing_is_changed),
		CLINIC_TEST(test_fixes_work_below_a_root_with_an_odd_name),
		CLINIC_TEST(test_bad_usage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
