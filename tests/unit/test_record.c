#include "image.h"
#include "login/record.h"

#define RECORD_FILE "/run/gpu-adopt/jobs/42"

static struct error error;

static void write_record(void)
{
	struct cgroup cgroup = {"cpu,cpuacct", "/job 42", "/cg/job 42", UINT64_MAX, true};

	assert_ok(record_write(
		&(struct record){
			.job = {"42", 1001, .keeper = 77, .started = 5000000000},
			.stage = STAGE_READY,
			.logins = {&cgroup, 1},
			.closed = {(char *[]){keep("/dev/nvidia1"), keep("/dev/nvidia2")}, 2},
			.variables = {(char *[]){keep("CUDA_VISIBLE_DEVICES=")}, 1},
			.gpus = "0,3",
			.notice = "first line\nend",
			.from_hook = true,
		},
		&error));
}

TEST(test_record_comes_back_as_written)
{
	CLEANUP(record_free) struct record record = {0};

	write_record();
	assert_ok(record_read("42", &record));
	assert_int_equal(record.job.uid, 1001);
	assert_int_equal(record.job.started, 5000000000);
	assert_int_equal(record.stage, STAGE_READY);
	assert_string_equal(joined(&record.closed), "/dev/nvidia1 /dev/nvidia2");
	assert_string_equal(joined(&record.variables), "CUDA_VISIBLE_DEVICES=");
	assert_string_equal(record.gpus, "0,3");
	assert_string_equal(record.notice, "first line");
	assert_true(record.from_hook);
	assert_int_equal(record.logins.count, 1);
	assert_string_equal(record.logins.items->controllers, "cpu,cpuacct");
	assert_string_equal(record.logins.items->dir, "/cg/job 42");
	assert_true(record.logins.items->ours && record.logins.items->inode == UINT64_MAX);
}

TEST(test_record_cut_anywhere_is_refused)
{
	CLEANUP(record_free) struct record record = {0};

	write_record();
	const char *whole = get(RECORD_FILE);
	for (int length = 0; length < (int)strlen(whole) - 1; length++) {
		assert_int_equal(record_parse(formatted("%.*s", length, whole), &record), -EBADMSG);
		assert_int_equal(record.closed.count, 0);
	}
}

TEST(test_keys_of_a_later_release_are_passed_over)
{
	CLEANUP(record_free) struct record record = {0};

	write_record();
	assert_ok(record_parse(formatted("novelty\t1\n%s", get(RECORD_FILE)), &record));
	assert_string_equal(record.job.id, "42");
}

TEST(test_record_is_for_one_run_of_one_users_job)
{
	const struct record record = {.job = {"42", 1001, .keeper = 77, .started = 5}};

	assert_true(record_is_for(&record, &(struct job){"42", 1001, .keeper = 77, .started = 5}));
	assert_false(record_is_for(&record, &(struct job){"42", 1001, .keeper = 77, .started = 6}));
	assert_false(record_is_for(&record, &(struct job){"42", 1001, .keeper = 78, .started = 5}));
	assert_false(record_is_for(&record, &(struct job){"42", 1002, .keeper = 77, .started = 5}));
}

TEST(test_job_id_cannot_name_another_file)
{
	assert_int_equal(record_write(&(struct record){.job.id = "../lock"}, &error), -EINVAL);
	assert_int_equal(record_write(&(struct record){.job.id = "a/b"}, &error), -EINVAL);
}

TEST(test_lock_holds_up_only_its_own_job)
{
	CLEANUP(close_fd) int first = record_lock("42", deadline_in(0), &error);
	CLEANUP(close_fd) int other = record_lock("43", deadline_in(0), &error);

	assert_true(first >= 0 && other >= 0);
	assert_int_equal(record_lock("42", deadline_in(20), &error), -ETIMEDOUT);
	close_fd(&first);
	first = record_lock("42", deadline_in(0), &error);
	assert_true(first >= 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_record_comes_back_as_written),
		IN_IMAGE(test_record_cut_anywhere_is_refused),
		IN_IMAGE(test_keys_of_a_later_release_are_passed_over),
		IN_IMAGE(test_record_is_for_one_run_of_one_users_job),
		IN_IMAGE(test_job_id_cannot_name_another_file),
		IN_IMAGE(test_lock_holds_up_only_its_own_job),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
