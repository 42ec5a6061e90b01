/* Text for logs, and helper programs. */
#include <signal.h>

#include "base/program.h"
#include "image.h"

static struct error error;
static const char *output;

static int run(const char *script, const char *variable, int milliseconds)
{
	CLEANUP(free_text) char *text = NULL;
	int r = program_run((const char *[]){"/bin/sh", "-c", script, NULL}, variable, deadline_in(milliseconds), &text,
			    &error);

	output = keep(text ? text : "");
	return r;
}

TEST(test_escaped_text_cannot_forge_a_line_or_drive_a_terminal)
{
	char buffer[64], small[8];

	assert_string_equal(TEXT_ESCAPE(buffer, "a b\n\033[2J\"\\\x7f\xc3"), "a b\\x0a\\x1b[2J\\x22\\x5c\\x7f\\xc3");
	assert_string_equal(TEXT_ESCAPE(small, "ab\n\n"), "ab\\x0a");
}

TEST(test_numbers_are_plain_decimals_within_bounds)
{
	uint64_t number;

	assert_ok(text_to_number("010", 10, &number));
	assert_int_equal(number, 10);
	assert_int_equal(text_to_number("11", 10, &number), -ERANGE);
	assert_int_equal(text_to_number("18446744073709551616", UINT64_MAX, &number), -ERANGE);
	assert_int_equal(text_to_number("-1", 10, &number), -EINVAL);
	assert_int_equal(text_to_number("1x", 10, &number), -EINVAL);
	assert_int_equal(text_to_number("", 10, &number), -EINVAL);
}

TEST(test_program_gets_one_variable_and_no_input)
{
	assert_ok(setenv("FROM_CALLER", "leaked", 1));
	assert_ok(run("echo \"$GIVEN,$FROM_CALLER\"; read line || echo none >&2", "GIVEN=1", 30000));
	assert_string_equal(output, "1,\nnone\n");
}

TEST(test_program_is_rid_of_the_callers_signal_state_and_session)
{
	sigset_t term, before, during;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	assert_ok(sigprocmask(SIG_BLOCK, &term, &before));
	void (*handler)(int) = signal(SIGTERM, SIG_IGN);
	int r = run("kill -TERM -$$", NULL, 30000);
	(void)signal(SIGTERM, handler);
	assert_ok(sigprocmask(SIG_SETMASK, &before, &during));

	assert_int_equal(r, -EIO);
	assert_string_equal(error.text, "/bin/sh was killed by signal 15");
	assert_true(sigismember(&during, SIGTERM));
	assert_false(sigismember(&during, SIGUSR1));
}

TEST(test_failed_program_is_explained)
{
	CLEANUP(free_text) char *text = NULL;

	assert_int_equal(run("echo first; echo the cause >&2; exit 1", NULL, 30000), -EIO);
	assert_string_equal(error.text, "the cause");
	assert_int_equal(run("exit 3", NULL, 30000), -EIO);
	assert_string_equal(error.text, "/bin/sh failed with status 3");
	assert_int_equal(run("kill -9 $$", NULL, 30000), -EIO);
	assert_string_equal(error.text, "/bin/sh was killed by signal 9");
	assert_int_equal(program_run((const char *[]){"./absent", NULL}, NULL, deadline_in(30000), &text, &error),
			 -ENOENT);
	assert_string_equal(error.text, "cannot run ./absent: No such file or directory");
}

TEST(test_program_is_killed_at_the_deadline)
{
	assert_int_equal(run("echo $$ >pid; exec sleep 60", NULL, 1000), -ETIMEDOUT);
	assert_int_equal(kill((pid_t)strtol(get("/pid"), NULL, 10), 0), -1);
	assert_int_equal(run("exec sleep 60 >&- 2>&-", NULL, 100), -ETIMEDOUT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_escaped_text_cannot_forge_a_line_or_drive_a_terminal),
		IN_IMAGE(test_numbers_are_plain_decimals_within_bounds),
		IN_IMAGE(test_program_gets_one_variable_and_no_input),
		IN_IMAGE(test_program_is_rid_of_the_callers_signal_state_and_session),
		IN_IMAGE(test_failed_program_is_explained),
		IN_IMAGE(test_program_is_killed_at_the_deadline),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
