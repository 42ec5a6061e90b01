#include <string.h>

#include "base/cleanup.h"
#include "doctor/pam_person.h"
#include "scratch.h"

#define RANDOM_STACKS 2000
#define FILES 4
#define SAID_SIZE 8192

static const struct {
	const char *argument;
	int code;
} answers[] = {
	{"acct=success", PAM_SUCCESS},
	{"acct=success", PAM_SUCCESS},
	{"acct=success", PAM_SUCCESS},
	{"acct=ignore", PAM_IGNORE},
	{"acct=perm_denied", PAM_PERM_DENIED},
	{"acct=user_unknown", PAM_USER_UNKNOWN},
	{"acct=new_authtok_reqd", PAM_NEW_AUTHTOK_REQD},
	{"acct=abort", PAM_ABORT},
};

static uint64_t seed;

static unsigned pick(size_t count)
{
	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (unsigned)((seed >> 33) % count);
}

#define PICK(array) (array)[pick(LENGTH(array))]

static void print_control(FILE *out)
{
	static const char *const keywords[] = {"required", "Requisite", "sufficient", "OPTIONAL", "[optional]"};
	static const char *const malformed[] = {"requierd", "[success=0]", "[success]", "[SUCCESS=ok]", "[]"};
	static const char *const names[] = {"success", "success", "default", "ignore", "perm_denied", "module_unknown"};
	static const char *const actions[] = {"ok", "ok", "done", "bad", "die", "ignore", "reset", "1", "1", "2", "3"};
	static const char *const equals[] = {"=", "=", " = "};
	unsigned form = pick(30);

	if (form < 14) {
		(void)fputs(form == 0 ? PICK(malformed) : PICK(keywords), out);
		return;
	}
	(void)fputc('[', out);
	for (unsigned i = pick(3) + 1; i > 0; i--) {
		(void)fputs(PICK(names), out);
		(void)fputs(PICK(equals), out);
		(void)fprintf(out, "%s ", PICK(actions));
	}
	(void)fputs(pick(2) ? "default=ignore]" : "]", out);
}

static void print_line(FILE *out, unsigned file)
{
	static const char *const types[] = {"account", "account", "account", "-account", " ACCOUNT", "session"};
	static const char *const blanks[] = {" ", "\t", " \\\n  "};
	unsigned form = pick(40);

	(void)fputs(pick(60) ? PICK(types) : "acount", out);
	(void)fputs(PICK(blanks), out);
	if (form < 8 && file + 1 < FILES) {
		/* File number FILES does not exist. */
		unsigned other = pick(12) ? file + 1 + pick(FILES - file - 1) : FILES;

		(void)fprintf(out, "%s %s%u\n", form < 4 ? "include" : "substack", in_image("/"), other);
		return;
	}
	print_control(out);
	(void)fputs(PICK(blanks), out);
	if (form == 8)
		(void)fputs("/no/such/module.so\n", out);
	else if (form == 9)
		(void)fputs("pam_debug.so\r\n", out);
	else
		(void)fprintf(out, "pam_debug.so %s%s", PICK(answers).argument, form == 10 ? "# \\\n" : "\n");
}

static void write_random_files(void)
{
	for (unsigned file = 0; file < FILES; file++) {
		char name[16];

		(void)TEXT_FORMAT(name, "/%u", file);
		CLEANUP(close_file) FILE *out = fopen(in_image(name), "we");
		assert_non_null(out);
		for (unsigned lines = pick(6) + (file == 0); lines > 0; lines--)
			print_line(out, file);
	}
}

/* As pam_debug does: says its argument, and answers with it. */
static int answer_as_pam_debug(const struct pam_entry *entry, void *said)
{
	for (size_t i = 0; i < LENGTH(answers); i++) {
		if (strings_contain(&entry->arguments, answers[i].argument)) {
			(void)text_append(said, SAID_SIZE, "%s ", answers[i].argument);
			return answers[i].code;
		}
	}
	return PAM_MODULE_UNKNOWN;
}

static void test_walk_agrees_with_libpam_on_random_stacks(void **state)
{
	unsigned admitted = 0;

	(void)state;
	put(SSHD, "account include %s\n", in_image("/0"));
	put("/etc/pam.d/other", "\n");
	/* The includes name the image in full, for libpam. This link lets the reader find them below its root. */
	assert_int_equal(directory_make(in_image("/tmp"), 0755), 0);
	assert_int_equal(symlink("..", in_image(in_image(""))), 0);

	for (unsigned round = 0; round < RANDOM_STACKS; round++) {
		CLEANUP(pam_stack_free) struct pam_stack stack = {0};
		char theirs[SAID_SIZE] = "", ours[SAID_SIZE] = "";
		struct error error;

		seed = round;
		write_random_files();
		int expected = libpam_run(in_image(PAM_SITE_DIR), "sshd", USER, "account", theirs, sizeof(theirs));
		assert_int_equal(
			pam_stack_read(&stack, &(struct pam_source){in_image(""), "sshd", NULL}, "account", &error), 0);
		int status = pam_walk(&stack, answer_as_pam_debug, ours).status;
		if (status != expected || !text_equal(ours, theirs))
			fail_msg("seed %u: libpam gives %d after %s, the walk %d after %s\n%s", round, expected, theirs,
				 status, ours, get("/0"));
		admitted += status == PAM_SUCCESS;
	}
	assert_in_range(admitted, RANDOM_STACKS / 10, RANDOM_STACKS * 9 / 10);
}

static struct pam_outcome walk_as(enum pam_person_kind kind, bool module_missing, struct pam_stack *stack)
{
	struct settings settings = {.admins = "wheel", .enforce = true};
	struct pam_person person = {kind, .module_missing = module_missing, .service = "sshd", .settings = &settings};
	struct error error;

	pam_stack_free(stack);
	assert_int_equal(pam_stack_read(stack, &(struct pam_source){in_image(""), "sshd", NULL}, "account", &error), 0);
	return pam_person_walk(&person, stack);
}

static void test_local_user_skips_a_line_after_an_el_include(void **state)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};

	(void)state;
	put_el("account required pam_gpu_adopt.so\n");
	assert_int_equal(walk_as(PERSON_LOCAL, false, &stack).status, PAM_SUCCESS);

	struct pam_outcome outcome = walk_as(PERSON_DIRECTORY, false, &stack);
	assert_int_equal(outcome.status, PAM_PERM_DENIED);
	assert_int_equal(outcome.cause->lines.first, 4);
}

static void test_leading_dash_does_not_save_root_from_a_missing_module(void **state)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};

	(void)state;
	put_debian("-account required pam_gpu_adopt.so\n");
	assert_int_equal(walk_as(PERSON_ROOT, false, &stack).status, PAM_SUCCESS);
	assert_int_equal(walk_as(PERSON_ROOT, true, &stack).status, PAM_MODULE_UNKNOWN);
	assert_false(passes("account", ROOT, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_walk_agrees_with_libpam_on_random_stacks),
		SCRATCH_TEST(test_local_user_skips_a_line_after_an_el_include),
		SCRATCH_TEST(test_leading_dash_does_not_save_root_from_a_missing_module),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
