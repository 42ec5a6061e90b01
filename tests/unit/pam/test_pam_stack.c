#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "doctor/pam_walk.h"
#include "scratch.h"

static struct error error;

static int read_account(struct pam_stack *stack)
{
	return pam_stack_read(stack, &(struct pam_source){in_image(""), "sshd", NULL}, "account", &error);
}

static int has_session_line(void)
{
	return pam_stack_has_session_line(in_image(""), "sshd", &error);
}

static void test_spellings_of_one_line(void **state)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};

	(void)state;
	put(SSHD, "# account required no.so \\\n"
		  "\t-ACCOUNT\t[ success = 2 \\ \n default=die ] /lib/x.so a [b c\\]] # d\n"
		  "session required no.so");
	assert_int_equal(read_account(&stack), 0);
	assert_int_equal(stack.count, 1);

	const struct pam_entry *entry = stack.items;
	assert_true(pam_entry_is(entry, "x.so"));
	assert_int_equal(entry->lines.first, 2);
	assert_int_equal(entry->lines.last, 3);
	assert_int_equal(entry->actions[PAM_SUCCESS], 2);
	assert_int_equal(entry->actions[PAM_IGNORE], PAM_DO_DIE);
	assert_int_equal(entry->arguments.count, 2);
	assert_string_equal(entry->arguments.items[1], "b c]");
}

static void test_included_entries_know_their_file_and_line(void **state)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};

	(void)state;
	put(SSHD, "\naccount substack vendor\naccount include missing\n");
	put("/usr/lib/pam.d/vendor", "@include /opt/site\n");
	put("/opt/site", "auth required no.so\n\naccount required x.so\n");
	assert_int_equal(read_account(&stack), 0);
	assert_int_equal(stack.count, 3);
	assert_string_equal(stack.items[1].file, in_image("/opt/site"));
	assert_int_equal(stack.items[1].lines.first, 3);
	assert_int_equal(stack.items[1].origin.first, 2);
	assert_int_equal(stack.items[1].level, 1);
	assert_int_equal(stack.items[2].kind, PAM_ENTRY_BROKEN);
}

static void test_session_line_is_found_only_where_libpam_would_run_it(void **state)
{
	(void)state;
	assert_int_equal(has_session_line(), -ENOENT);
	put("/etc/pam.d/other", "session required pam_gpu_adopt.so\n");
	assert_int_equal(has_session_line(), 1);
	put(SSHD, "account required pam_gpu_adopt.so\n");
	assert_int_equal(has_session_line(), 1);
	put(SSHD, "account required pam_gpu_adopt.so\nsession required pam_unix.so # pam_gpu_adopt.so\n");
	assert_int_equal(has_session_line(), 0);
	put(SSHD, "session required pam_gpu_adopt.so\r\n");
	assert_int_equal(has_session_line(), 0);
	put(SSHD, "Session Include other\n");
	assert_int_equal(has_session_line(), 1);
}

static void test_absolute_link_stays_in_the_image(void **state)
{
	(void)state;
	put(SSHD, "session include password-auth\n");
	put("/etc/authselect/password-auth", "session required pam_gpu_adopt.so\n");
	assert_int_equal(symlink("/etc/authselect/password-auth", in_image("/etc/pam.d/password-auth")), 0);
	assert_int_equal(has_session_line(), 1);
}

static void test_endless_input_is_refused(void **state)
{
	(void)state;
	put(SSHD, "@include sshd\n@include sshd\n@include sshd\n");
	assert_int_equal(has_session_line(), -E2BIG);
	assert_contains(error.text, "include itself");

	put(SSHD, "%*s", PAM_FILE_MAX + 1, "");
	assert_int_equal(has_session_line(), -EFBIG);

	char many[16 * PAM_ENTRIES_MAX] = "";
	for (int i = 0; i <= PAM_ENTRIES_MAX; i++)
		(void)TEXT_APPEND(many, "session x y\n");
	put(SSHD, "%s", many);
	assert_int_equal(has_session_line(), -E2BIG);

	put(SSHD, "session required x.so \\\n");
	assert_int_equal(has_session_line(), -EINVAL);

	put(SSHD, "session include fifo\n");
	assert_int_equal(mkfifo(in_image("/etc/pam.d/fifo"), 0600), 0);
	assert_int_equal(has_session_line(), -EINVAL);
}

static bool refusal_holds(void)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};

	assert_ok(pam_stack_read(&stack, &(struct pam_source){in_image(""), "sshd", NULL}, "session", &error));
	return pam_refusal_holds(&stack);
}

static void test_refusal_is_left_only_to_a_session_line_that_holds(void **state)
{
	const char *const leaky[] = {
		"session optional " PAM_OUR_MODULE "\nsession required pam_unix.so\n",
		"session sufficient pam_localuser.so\nsession required " PAM_OUR_MODULE "\n",
		"session [success=ok default=1] x.so\nsession required " PAM_OUR_MODULE "\nsession required y.so\n",
		"session required " PAM_OUR_MODULE " fence-only\n",
		"session required pam_deny.so\n",
	};

	(void)state;
	for (size_t i = 0; i < LENGTH(leaky); i++) {
		put(SSHD, "%s", leaky[i]);
		assert_false(refusal_holds());
	}
	put(SSHD, "session required " PAM_OUR_MODULE " fence-only\n");
	assert_int_equal(has_session_line(), 0);

	put(SSHD, "session required " PAM_OUR_MODULE "\n");
	assert_true(refusal_holds());
	put_debian("");
	gpu_adopt("enable", 0);
	assert_true(refusal_holds());
	put_el("");
	gpu_adopt("enable", 0);
	assert_true(refusal_holds());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_spellings_of_one_line),
		SCRATCH_TEST(test_included_entries_know_their_file_and_line),
		SCRATCH_TEST(test_session_line_is_found_only_where_libpam_would_run_it),
		SCRATCH_TEST(test_absolute_link_stays_in_the_image),
		SCRATCH_TEST(test_refusal_is_left_only_to_a_session_line_that_holds),
		SCRATCH_TEST(test_endless_input_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
