#include <sys/stat.h>

#include "image.h"
#include "login/settings.h"

static struct settings settings;
static struct error error;

static int load(const char *argument)
{
	return settings_load(&settings, ".", argument != NULL, &argument, &error);
}

TEST(test_defaults_deny)
{
	assert_ok(load(NULL));
	assert_true(settings.enforce);
	assert_string_equal(settings.admins, "sudo,wheel");
	assert_int_equal(settings.action_no_jobs, ACTION_DENY);
	assert_int_equal(settings.action_adopt_failure, ACTION_DENY);
	assert_int_equal(settings.action_generic_failure, ACTION_DENY);
	assert_int_equal(settings.action_unknown, ACTION_NEWEST);
}

TEST(test_files_are_read_as_people_save_them)
{
	const char *const files[] = {
		"admins=ops, hpc\nenforce=no",
		"\357\273\277admins = ops, hpc\r\n\r\nenforce = No\r\n",
		"# Ours\n\tAdmins\t=\t\"ops, hpc\"  # staff\n ENFORCE = 'off' \n",
		"enforce = yes\nadmins = ops, hpc\nenforce = 0\n",
	};

	for (size_t i = 0; i < LENGTH(files); i++) {
		put(SETTINGS, "%s", files[i]);
		assert_ok(load(NULL));
		assert_string_equal(settings.admins, "ops, hpc");
		assert_string_equal(settings.unknown_keys, "");
		assert_false(settings.enforce);
	}
}

TEST(test_utf16_is_refused_with_the_remedy)
{
	put(SETTINGS,
	    "\xff\xfe"
	    "a%c",
	    0);
	assert_int_equal(load(NULL), -EINVAL);
	assert_contains(error.text, "save it as UTF-8");
}

TEST(test_what_would_be_misread_is_refused)
{
	put(SETTINGS, "# Ours\radmins = ops\r");
	assert_int_equal(load(NULL), -EINVAL);
	assert_contains(error.text, "CR alone");
	put(SETTINGS, "admins =\xc2\xa0ops\n");
	assert_int_equal(load(NULL), -EINVAL);
	assert_contains(error.text, ":1: has a no-break space");
}

TEST(test_arguments_win)
{
	put(SETTINGS, "enforce = no\nnodename = n1\n");
	assert_ok(load("enforce=yes"));
	assert_true(settings.enforce);
	assert_string_equal(settings.nodename, "n1");
}

TEST(test_bad_value_is_named_and_admins_still_apply)
{
	put(SETTINGS, "\nenforce = maybe\nadmins = ops\n");
	assert_int_equal(load(NULL), -EINVAL);
	assert_string_equal(error.text, "." SETTINGS ":2: enforce cannot be \"maybe\"; use yes or no");
	assert_true(settings.enforce);
	assert_string_equal(settings.admins, "ops");
}

TEST(test_bad_arguments_are_refused)
{
	assert_int_equal(load("action_no_jobs=allow"), -EINVAL);
	assert_string_equal(error.text, "module argument action_no_jobs cannot be \"allow\"; use deny or ignore");
	assert_int_equal(load("enforce"), -EINVAL);
	assert_int_equal(load("enforce="), -EINVAL);
	assert_int_equal(load(formatted("admins=%600s", "a")), 0);
	assert_int_equal(load(formatted("admins=%0600d", 1)), -EINVAL);
}

TEST(test_unknown_keys_are_only_noted)
{
	put(SETTINGS, "enforced = no\nignore_root = 0\n");
	assert_ok(load("debug"));
	assert_string_equal(settings.unknown_keys, "enforced, debug");
	assert_true(settings.enforce);
}

static void assert_distrusted(void)
{
	assert_int_equal(load(NULL), -EPERM);
	assert_string_equal(settings.exempt, "");
}

TEST(test_file_that_others_may_write_is_not_obeyed)
{
	put(SETTINGS, "exempt = alice\n");
	assert_ok(chmod("." SETTINGS, 0664));
	assert_distrusted();
	assert_ok(chmod("." SETTINGS, 0646));
	assert_distrusted();
}

TEST(test_file_of_another_owner_is_not_obeyed)
{
	put(SETTINGS, "exempt = alice\n");
	if (chown("." SETTINGS, geteuid() + 1, 0) < 0)
		skip();
	assert_distrusted();
}

TEST(test_fifo_is_not_waited_on)
{
	assert_ok(directory_make("etc/security", 0755));
	assert_ok(mkfifo("." SETTINGS, 0644));
	assert_int_equal(load(NULL), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_defaults_deny),
		IN_IMAGE(test_files_are_read_as_people_save_them),
		IN_IMAGE(test_utf16_is_refused_with_the_remedy),
		IN_IMAGE(test_what_would_be_misread_is_refused),
		IN_IMAGE(test_arguments_win),
		IN_IMAGE(test_bad_value_is_named_and_admins_still_apply),
		IN_IMAGE(test_bad_arguments_are_refused),
		IN_IMAGE(test_unknown_keys_are_only_noted),
		IN_IMAGE(test_file_that_others_may_write_is_not_obeyed),
		IN_IMAGE(test_file_of_another_owner_is_not_obeyed),
		IN_IMAGE(test_fifo_is_not_waited_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
