/* The fence's settings, its list of devices, and its lines in the stacks of cron and atd. */
#include "doctor/pam_plan.h"
#include "doctor/pam_settings.h"
#include "image.h"
#include "systemd/slice.h"

#define CRON "/etc/pam.d/cron"

static struct settings settings;
static struct error error;

static int load(const char *argument)
{
	return settings_load(&settings, ".", 1, &argument, &error);
}

TEST(test_budget_is_read_as_people_type_it)
{
	const char *const same[] = {"fence_memory=1536M", "fence_memory = 1.5 GiB", "Fence_Memory=\"1.5gb\""};
	const char *const bad[] = {"fence_memory=2048", "fence_memory=1M", "fence_memory=1,5G", "fence_memory=-1G",
				   "fence_cpus=0",      "fence_cpus=0,5",  "fence_cpus=50%",    "fence_cpus=9999999"};

	for (size_t i = 0; i < LENGTH(same); i++) {
		assert_ok(load(same[i]));
		assert_int_equal(settings.fence_memory, 1536 << 20);
	}
	assert_ok(load("fence_cpus=0.25"));
	assert_int_equal(settings.fence_cpus, 250000);
	for (size_t i = 0; i < LENGTH(bad); i++) {
		assert_int_equal(load(bad[i]), -EINVAL);
		assert_contains(error.text, "such as");
		assert_true(settings.fence && settings.fence_cpus == 1000000 && settings.fence_memory == 1 << 30);
	}
}

TEST(test_v1_allows_every_major_but_those_of_gpus)
{
	struct rule closed[] = {{.major = 195, .last_minor = 247}, {.major = 1, .open = true}};
	CLEANUP(strings_free) struct strings names = {0};

	assert_ok(slice_allowed_devices(keep("Character devices:\n  1 mem\n  5 /dev/tty\n136 pts\n195 nvidia\n"
					     "195 nvidiactl\n200 *\n241 nvidia-caps\n\nBlock devices:\n  8 sd\n"
					     " 65 sd\n195 other\n"),
					&(struct rules){closed, LENGTH(closed)}, &names));
	assert_string_equal(joined(&names), "char-mem char-/dev/tty char-pts block-sd block-other");
}

TEST(test_fence_follows_the_line_that_adopts)
{
	put(CRON, "session required pam_gpu_adopt.so fence-only\n");
	put("/etc/pam.d/sshd", "session required pam_unix.so\n");
	put("/etc/pam.d/sshd.bak", "session required pam_gpu_adopt.so\n");
	pam_settings_in_force(".", &settings);
	assert_false(settings.enforce);

	put(SETTINGS, "admins = ops\nfence_cpus = lots\nexempt = carol\n");
	put("/etc/pam.d/hpnsshd", "session required pam_gpu_adopt.so admins=staff\n");
	pam_settings_in_force(".", &settings);
	assert_true(settings.enforce && settings.fence);
	assert_string_equal(settings.admins, "staff");
	assert_string_equal(settings.exempt, "carol");
}

static size_t edit_cron(bool wanted)
{
	CLEANUP(pam_plan_free) struct pam_plan plan = {0};

	assert_ok(pam_plan_fence(&plan, in_image(""), "cron", wanted, &error));
	FOR_EACH(change, &plan)
		assert_ok(pam_change_write(change, in_image(""), &error));
	return plan.count;
}

TEST(test_crons_block_comes_first_and_goes_without_a_trace)
{
	const char *const cron = "#%PAM-1.0\nauth include common\nsession include common\nsession optional pam_env.so";
	const char *const common = "auth required pam_unix.so\nsession sufficient pam_unix.so\n"
				   "# BEGIN gpu-adopt\n# was: account required pam_slurm_adopt.so\n# END gpu-adopt\n";

	assert_int_equal(edit_cron(true), 0);
	put(CRON, "%s", cron);
	put("/etc/pam.d/common", "%s", common);
	assert_int_equal(edit_cron(true), 1);
	assert_contains(get(CRON), "auth include common\n# BEGIN gpu-adopt");
	assert_contains(get(CRON), "# END gpu-adopt\nsession include common");
	assert_int_equal(edit_cron(true), 0);
	assert_int_equal(edit_cron(false), 1);
	assert_string_equal(get(CRON), cron);
	assert_string_equal(get("/etc/pam.d/common"), common);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_budget_is_read_as_people_type_it),
		IN_IMAGE(test_v1_allows_every_major_but_those_of_gpus),
		IN_IMAGE(test_fence_follows_the_line_that_adopts),
		IN_IMAGE(test_crons_block_comes_first_and_goes_without_a_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
