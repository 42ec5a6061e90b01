/* Undoing an edit, and what both commands keep of a file. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "doctor/pam_plan.h"
#include "scratch.h"

#define PLAIN "account required pam_unix.so\nsession required pam_unix.so\n"
#define VENDOR_SSHD "/usr/lib/pam.d/sshd"

static void test_every_byte_comes_back(void **state)
{
	static const char *const texts[] = {
		PLAIN,
		PLAIN "session optional pam_env.so",
		PLAIN "# the end",
		PLAIN "\n\n",
		PLAIN "  -account\tsufficient \\ \n\tpam_slurm_adopt.so  # caf\xe9 ",
		PLAIN "account required pam_gpu_adopt.so\nsession required pam_gpu_adopt.so\n",
		PLAIN "account include slurm\n",
	};
	static const char included[] = "account required pam_slurm_adopt.so";

	(void)state;
	put("/etc/pam.d/slurm", "%s", included);
	for (size_t i = 0; i < LENGTH(texts); i++) {
		put(SSHD, "%s", texts[i]);
		gpu_adopt("enable", 0);
		assert_string_not_equal(get(SSHD), texts[i]);
		assert_contains(gpu_adopt("enable", 0), "Already enabled");
		gpu_adopt("disable", 0);
		assert_string_equal(get(SSHD), texts[i]);
		assert_string_equal(get("/etc/pam.d/slurm"), included);
	}
}

static void test_other_edits_are_kept(void **state)
{
	(void)state;
	put(SSHD, "account required pam_unix.so\nsession required pam_unix.so");
	gpu_adopt("enable", 0);
	const char *text = get(SSHD), *end = strstr(text, "# END");
	put(SSHD, "# new\n%.*saccount required pam_time.so\n%sauth required pam_otp.so\n", (int)(end - text), text,
	    end);
	gpu_adopt("disable", 0);
	assert_string_equal(get(SSHD), "# new\naccount required pam_time.so\n" PLAIN "auth required pam_otp.so\n");
}

static void test_fence_stays_while_any_service_adopts(void **state)
{
	(void)state;
	put(SSHD, PLAIN);
	put("/etc/pam.d/cron", PLAIN);
	put("/etc/pam.d/other", PLAIN);
	gpu_adopt("enable", 0);
	assert_contains(gpu_adopt("disable --service shhd", 0), "The fence stays");
	assert_contains(get("/etc/pam.d/cron"), PAM_OUR_MODULE);
	gpu_adopt("disable", 0);
	assert_string_equal(get("/etc/pam.d/cron"), PLAIN);
}

static void test_admins_marked_as_groups_are_rescued_by_name(void **state)
{
	(void)state;
	put(SSHD, PLAIN);
	put(SETTINGS, "admins = @hpc, @ops@example.org\n");
	gpu_adopt("enable", 0);
	assert_contains(get(SSHD), "ingroup hpc");
	assert_contains(get(SSHD), "ingroup ops@example.org");
}

static void test_hand_written_lines_are_left_and_named(void **state)
{
	(void)state;
	put(SSHD, PLAIN);
	assert_contains(gpu_adopt("disable", 0), "nothing to change");
	put(SSHD, PLAIN "session required pam_gpu_adopt.so\n");
	assert_contains(gpu_adopt("disable", 0), "Remove them by hand");
}

static void test_vendor_file_is_copied_and_the_copy_removed(void **state)
{
	(void)state;
	put(VENDOR_SSHD, PLAIN);
	gpu_adopt("enable", 0);
	assert_string_equal(get(VENDOR_SSHD), PLAIN);
	assert_contains(get(SSHD), PAM_OUR_MODULE);
	assert_contains(gpu_adopt("enable", 0), "Already enabled");

	put(VENDOR_SSHD, PLAIN "# upgraded\n");
	gpu_adopt("disable", 0);
	assert_false(file_exists(in_image(SSHD)));
}

static void test_edited_copy_of_a_vendor_file_stays(void **state)
{
	(void)state;
	put(VENDOR_SSHD, PLAIN);
	gpu_adopt("enable", 0);
	put(SSHD, "%s# mine\n", get(SSHD));
	gpu_adopt("disable", 0);
	assert_string_equal(get(SSHD), PLAIN "# mine\n");
}

static void test_link_owner_and_mode_are_kept(void **state)
{
	const char *target = in_image("/etc/pam.d/sshd.site");
	uid_t owner = geteuid() == 0 ? 1 : geteuid();
	struct stat status;

	(void)state;
	put("/etc/pam.d/sshd.site", PLAIN);
	assert_int_equal(chown(target, owner, (gid_t)-1), 0);
	assert_int_equal(chmod(target, 0640), 0);
	assert_int_equal(symlink("sshd.site", in_image(SSHD)), 0);
	gpu_adopt("enable", 0);

	assert_contains(get("/etc/pam.d/sshd.site"), PAM_OUR_MODULE);
	assert_int_equal(lstat(in_image(SSHD), &status), 0);
	assert_true(S_ISLNK(status.st_mode));
	assert_int_equal(stat(target, &status), 0);
	assert_int_equal(status.st_mode & 07777, 0640);
	assert_int_equal(status.st_uid, owner);
}

static void test_write_refuses_a_file_outside_the_root_or_changed_since(void **state)
{
	CLEANUP(pam_plan_free) struct pam_plan plan = {0};
	const char *root = in_image("/image");
	struct error error;

	(void)state;
	put(SSHD, PLAIN);
	assert_int_equal(directory_make(root, 0755), 0);
	assert_int_equal(symlink("../etc", in_image("/image/etc")), 0);
	assert_int_equal(pam_plan_enable(&plan, root, "sshd", &error), 0);
	assert_int_equal(pam_change_write(plan.items, root, &error), -EXDEV);

	put(SSHD, PLAIN "# meanwhile\n");
	assert_int_equal(pam_change_write(plan.items, in_image(""), &error), -ESTALE);
	assert_string_equal(get(SSHD), PLAIN "# meanwhile\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_every_byte_comes_back),
		SCRATCH_TEST(test_other_edits_are_kept),
		SCRATCH_TEST(test_fence_stays_while_any_service_adopts),
		SCRATCH_TEST(test_admins_marked_as_groups_are_rescued_by_name),
		SCRATCH_TEST(test_hand_written_lines_are_left_and_named),
		SCRATCH_TEST(test_vendor_file_is_copied_and_the_copy_removed),
		SCRATCH_TEST(test_edited_copy_of_a_vendor_file_stays),
		SCRATCH_TEST(test_link_owner_and_mode_are_kept),
		SCRATCH_TEST(test_write_refuses_a_file_outside_the_root_or_changed_since),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
