/* doctor on Slurm's configuration and on the GPUs. */
#include "clinic.h"

#define NODES "GresTypes=gpu\nNodeName=gpu[01-04] Gres=gpu:2\n"
#define GOOD "PrologFlags=Contain\nTaskPlugin=task/cgroup\n" NODES

TEST(test_flags_that_imply_contain_and_lists_in_any_order)
{
	static const char *const lines[] = {"prologflags = x11 \r", "PrologFlags=\"Alloc,RunInJob\"",
					    "PrologFlags=Alloc\nPrologFlags=contain"};

	for (size_t i = 0; i < LENGTH(lines); i++) {
		put(SLURM_CONF, "%s\nTaskPlugin=task/affinity,task/cgroup\n" NODES, lines[i]);
		assert_problems("");
	}
	assert_string_equal(finding("slurm.setup").level, "ok");
	assert_contains(finding("gpu.inventory").message, "2 GPUs");
}

TEST(test_contain_is_added_to_the_flags_wherever_they_are)
{
	put(SLURM_CONF, "TaskPlugin=task/cgroup\nGresTypes=gpu\nNodeName=gpu01 Gres=gpu:2 # no final newline");
	assert_cured_at("slurm.prolog-flags", "fault", SLURM_CONF ":");

	put(SLURM_CONF, "TaskPlugin=task/cgroup\nInclude site.conf\n" NODES);
	put("/srv/site.conf",
	    "#PrologFlags=Contain\nKillWait=1 \\\n prologflags = Serial,NoHold\tMpiDefault=none#why\n");
	put_link("/etc/slurm/site.conf", "../../srv/site.conf");
	assert_cured_at("slurm.prolog-flags", "fault", "/etc/slurm/site.conf:2");
	assert_contains(get("/srv/site.conf"), " prologflags = Serial,Contain\tMpiDefault=none#why\n");
}

TEST(test_configless_fix_is_for_the_controller)
{
	put("/run/slurm/conf/slurm.conf", NODES);
	put(SETTINGS, "slurm_conf = /run/slurm/conf/slurm.conf\n");
	assert_contains(finding("slurm.prolog-flags").advice, "on the controller");
	assert_contains(finding("slurm.prolog-flags").fix, SLURM_CONF);
}

TEST(test_plugins)
{
	put(SLURM_CONF, GOOD "ProctrackType=proctrack/linuxproc\n");
	assert_cured_at("slurm.proctrack", "fault", SLURM_CONF ":5");
	put(SLURM_CONF, GOOD "TaskPlugin=task/affinity\n");
	assert_cured_at("slurm.task-plugin", "warning", SLURM_CONF ":5");
	assert_contains(get(SLURM_CONF), "=task/affinity,task/cgroup\n");
	put(SLURM_CONF, GOOD "TaskPlugin=task/none\n");
	assert_cured("slurm.task-plugin", "warning");
	assert_null(strstr(get(SLURM_CONF), "none"));
}

TEST(test_constrain_devices_is_a_fault_only_where_logins_depend_on_it)
{
	put(CGROUP_CONF, "ConstrainCores=yes\nConstrainDevices=no");
	assert_contains(assert_cured_at("slurm.constrain-devices", "warning", CGROUP_CONF ":2").message, "jobs open");
	put_debian("account required pam_slurm_adopt.so\n");
	sh("rm ." CGROUP_CONF);
	assert_cured_at("slurm.constrain-devices", "fault", CGROUP_CONF ":");
}

TEST(test_template_with_neither_contain_nor_constrain_devices)
{
	put(SLURM_CONF, "TaskPlugin=task/affinity,task/cgroup\n" NODES);
	put(CGROUP_CONF, "ConstrainCores=yes\n");
	assert_problems("slurm.prolog-flags slurm.constrain-devices");
}

TEST(test_constrain_devices_is_not_asked_for_without_gpus_or_with_the_hook)
{
	put(CGROUP_CONF, "%s", "");
	put(SLURM_CONF, GOOD "Prolog=/etc/slurm/prolog.d/*\nProlog=/bin/true\nTaskProlog=" HOOK "\n");
	put("/etc/slurm/prolog.d/10-gpus", "#!/bin/sh\n" HOOK " || exit\n");
	assert_problems("");
	put(SLURM_CONF, "PrologFlags=Contain\nTaskPlugin=task/cgroup\nGresTypes=gpu\nNodeName=gpu01\n");
	sh("rm -r proc/driver/nvidia/gpus dev ." GRES_CONF);
	assert_problems("");
}

TEST(test_half_configured_hook)
{
	put(SLURM_CONF, GOOD "TaskProlog=" HOOK "\n");
	assert_cured_at("slurm.hook", "warning", SLURM_CONF ":5");

	put(CGROUP_CONF, "%s", "");
	put(SLURM_CONF, GOOD "Prolog=" HOOK "\nTaskProlog=/etc/slurm/task\n");
	put("/etc/slurm/task", "#!/bin/bash\n# slurm-hook, one day\nexit 0\n");
	assert_cured("slurm.hook", "fault");
	assert_contains(get("/etc/slurm/task"), "#!/bin/bash\n" HOOK " || exit\n");

	put("/etc/slurm/task", "#!/usr/bin/python3\n");
	when_editing("a subprocess.check_call('" HOOK "')");
	assert_cured("slurm.hook", "fault");

	put("/etc/slurm/task", "%s", "");
	put(SETTINGS, "has_task_prolog = yes\n");
	assert_problems("");
}

TEST(test_hook_under_a_wrong_path)
{
	put(SLURM_CONF, GOOD "Prolog=/opt/slurm-hook\nTaskProlog=" HOOK "\n");
	assert_cured_at("slurm.hook-missing", "fault", SLURM_CONF ":5");
}

TEST(test_files_that_slurm_cannot_read)
{
	put(SLURM_CONF, GOOD "ConstrainDevices yes\n");
	assert_cured_at("slurm.config", "fault", SLURM_CONF ":5");
	put(SLURM_CONF, GOOD "Include nowhere.conf\n");
	assert_cured_at("slurm.config", "fault", SLURM_CONF ":5");
	put(GRES_CONF, "Name=gpu File=/dev/nvidia[0-1]\nName=gpu File=/dev/nvidia[2-\n");
	assert_cured_at("gpu.config", "fault", GRES_CONF ":2");
}

TEST(test_cgroup_plugin_of_the_other_version)
{
	put(CGROUP_CONF, "ConstrainDevices=yes\nCgroupPlugin=cgroup/v2\n");
	assert_problems("");
	put(CGROUP_CONF, "ConstrainDevices=yes\nCgroupPlugin=cgroup/v1\n");
	assert_cured_at("slurm.cgroup-plugin", "fault", CGROUP_CONF ":2");
}

#define REBOOT_INTO_V1 "cd sys/fs/cgroup; rm *; mkdir devices freezer; touch devices/tasks freezer/tasks"

TEST(test_release_with_no_cgroup_v2)
{
	sh("rm ." PLUGINS "/cgroup_v2.so");
	stub("grubby", "[ $2 = --args=systemd.unified_cgroup_hierarchy=0 ]; " REBOOT_INTO_V1);
	assert_cured("slurm.cgroup-version", "fault");

	sh("rm -r sys/fs/cgroup/* && touch sys/fs/cgroup/cgroup.controllers etc/debian_version");
	put("/etc/default/grub", "GRUB_CMDLINE_LINUX=quiet\n");
	stub("update-grub", ". etc/default/grub; [ \"$GRUB_CMDLINE_LINUX\" = 'quiet "
			    "systemd.unified_cgroup_hierarchy=0' ]; " REBOOT_INTO_V1);
	assert_cured("slurm.cgroup-version", "fault");
	assert_problems("");
}

TEST(test_helper_left_stale_by_an_upgrade)
{
	stub("meson", "[ $1 = setup ] || cp \"$(ls usr/lib64/libslurm.so.* | tail -1)\" ." HELPER_DIR "/slurm-query");
	put("/usr/lib64/libslurm.so.43", "libslurm.so.43");
	assert_cured_at("slurm.helper-stale", "warning", HELPER_DIR "/slurm-query:");
	put(CGROUP_CONF, "%s", "");
	put("/usr/lib64/libslurm.so.44.0.0", "libslurm.so.44");
	assert_cured("slurm.helper-stale", "fault");
}

TEST(test_helper_is_missed_only_where_it_is_needed)
{
	sh("rm ." HELPER_DIR "/slurm-query");
	assert_problems("");
	put(CGROUP_CONF, "%s", "");
	put("/usr/share/licenses/pam_gpu_adopt/LICENSE", "%s", "");
	stub("dnf", "[ $3 = pam_gpu_adopt-slurm-query ]; echo libslurm.so.42 >." HELPER_DIR "/slurm-query");
	assert_cured("slurm.helper-missing", "fault");
}

TEST(test_gres_conf_is_written_from_the_gpus_that_are_there)
{
	sh("rm ." GRES_CONF);
	assert_cured_at("gpu.numbering", "fault", GRES_CONF ":");
	assert_string_equal(get(GRES_CONF), "NodeName=gpu01 Name=gpu File=/dev/nvidia0,/dev/nvidia1\n");
	assert_problems("");

	put(GRES_CONF, "Name=gpu File=/dev/nvidia0\n");
	when_editing("s/0/[0-1]/");
	assert_cured("gpu.numbering", "warning");
}

TEST(test_gres_conf_names_a_file_that_is_not_there)
{
	sh("rm dev/nvidia1");
	stub("nvidia-modprobe", "touch dev/nvidia$2");
	assert_cured("gpu.missing", "fault");

	put(GRES_CONF, "Name=gpu File=/dev/nvidia[1-2]\n");
	when_editing("s/1-2/0-1/");
	assert_contains(assert_cured("gpu.missing", "fault").message, "/dev/nvidia2");
}

TEST(test_gpu_that_slurm_does_not_hand_out)
{
	put_nvidia(3, 2, A100, NULL);
	when_editing("{s/gpu:2/gpu:3/; s/0-1/0-2/}");
	assert_contains(assert_cured_at("gpu.unlisted", "warning", SLURM_CONF ":4").message, "/dev/nvidia2");
	assert_problems("");
}

TEST(test_parent_of_mig_instances_is_not_unlisted)
{
	put_mig(1, 1);
	put("/dev/nvidia-caps/nvidia-cap147", "%s", "");
	put("/dev/nvidia-caps/nvidia-cap148", "%s", "");
	put(GRES_CONF,
	    "Name=gpu File=/dev/nvidia0\n"
	    "Name=gpu MultipleFiles=/dev/nvidia1,/dev/nvidia-caps/nvidia-cap147,/dev/nvidia-caps/nvidia-cap148\n");
	assert_problems("");
}

TEST(test_image_with_no_devices_says_what_it_cannot_check)
{
	sh("rm -r proc dev sys usr");
	assert_problems("");
	assert_contains(unchecked(), "device files");
	assert_contains(unchecked(), "PAM modules");
	put(GRES_CONF, "AutoDetect=nvml\n");
	assert_problems("");
	assert_contains(unchecked(), "AutoDetect");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CLINIC_TEST(test_flags_that_imply_contain_and_lists_in_any_order),
		CLINIC_TEST(test_contain_is_added_to_the_flags_wherever_they_are),
		CLINIC_TEST(test_configless_fix_is_for_the_controller),
		CLINIC_TEST(test_plugins),
		CLINIC_TEST(test_constrain_devices_is_a_fault_only_where_logins_depend_on_it),
		CLINIC_TEST(test_template_with_neither_contain_nor_constrain_devices),
		CLINIC_TEST(test_constrain_devices_is_not_asked_for_without_gpus_or_with_the_hook),
		CLINIC_TEST(test_half_configured_hook),
		CLINIC_TEST(test_hook_under_a_wrong_path),
		CLINIC_TEST(test_files_that_slurm_cannot_read),
		CLINIC_TEST(test_cgroup_plugin_of_the_other_version),
		CLINIC_TEST(test_release_with_no_cgroup_v2),
		CLINIC_TEST(test_helper_left_stale_by_an_upgrade),
		CLINIC_TEST(test_helper_is_missed_only_where_it_is_needed),
		CLINIC_TEST(test_gres_conf_is_written_from_the_gpus_that_are_there),
		CLINIC_TEST(test_gres_conf_names_a_file_that_is_not_there),
		CLINIC_TEST(test_gpu_that_slurm_does_not_hand_out),
		CLINIC_TEST(test_parent_of_mig_instances_is_not_unlisted),
		CLINIC_TEST(test_image_with_no_devices_says_what_it_cannot_check),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
