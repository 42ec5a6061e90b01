/* Finding jobs in the mom's files. */
#include <pwd.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>

#include "mom.h"
#include "pbs/ending.h"
#include "pbs/roster.h"

static struct scheduler scheduler;
static struct error error;

static int open_scheduler(const char *slurm_conf)
{
	return scheduler_open(&scheduler, &(struct scheduler_options){".", .node = "", .config = slurm_conf}, &error);
}

static int setup(void **state)
{
	int r = image_setup(state);

	put_pbs_conf();
	return r < 0 ? r : open_scheduler("");
}

static const char *in_words(const struct jobs *jobs)
{
	const char *text = "";

	FOR_EACH(job, jobs)
		text = formatted("%s%s%s %s", text, *text ? ", " : "", job->id, job_state_name(job->state));
	return text;
}

static const char *jobs_of(uid_t uid)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};

	assert_ok(scheduler_find_jobs(&scheduler, uid, deadline_in(5000), &jobs, &error));
	return in_words(&jobs);
}

static struct job job_named(const char *id)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};

	assert_ok(scheduler_find_jobs(&scheduler, ANY_USER, deadline_in(5000), &jobs, &error));
	assert_non_null(jobs_find(&jobs, id));
	return *jobs_find(&jobs, id);
}

static const char *refusal_over(const char *id)
{
	const struct job job = job_named(id);

	scheduler_explain(&scheduler, &job, &error);
	return keep(error.text);
}

TEST(test_each_release_and_state)
{
	static const int versions[] = {800, 1900, 2200};
	static const struct {
		int substate, flags;
		const char *state;
		enum run_stage stage;
	} cases[] = {
		{1, 0, "starting", RUN_GOES_ON},
		{41, 0, "running", RUN_GOES_ON},
		{42, 0x21, "running", RUN_GOES_ON},
		{42, 0x200, "suspended", RUN_GOES_ON},
		{43, 0x201, "suspended", RUN_GOES_ON},
		{45, 0, "suspended", RUN_GOES_ON},
		{42, 0x80021, "ending", RUN_TOLD_TO_END},
		{42, 0x41, "ending", RUN_TOLD_TO_END},
		{59, 1, "ending", RUN_TOLD_TO_END},
		{50, 1, "ending", RUN_OVER},
		{58, 0x21, "ending", RUN_OVER},
		{72, 1, "starting", RUN_GOES_ON},
		{153, 1, "ending", RUN_OVER},
	};

	for (size_t v = 0; v < LENGTH(versions); v++) {
		for (size_t i = 0; i < LENGTH(cases); i++) {
			PUT_JOB("12[3].srv", .version = versions[v], .substate = cases[i].substate,
				.flags = cases[i].flags);
			struct job job = job_named("12[3].srv");

			assert_string_equal(jobs_of(1001), formatted("12[3].srv %s", cases[i].state));
			assert_int_equal(scheduler_run_stage(&job), cases[i].stage);
			assert_int_equal(scheduler_adopt(&scheduler, &job, NULL, deadline_in(0), NULL, &error) == 0,
					 job.state == JOB_RUNNING);
			assert_string_equal(jobs_of(1002), "");
		}
	}
}

TEST(test_idle_sister_goes_by_the_owners_name)
{
	const uid_t nobody = getpwnam("nobody")->pw_uid;

	PUT_JOB("1.srv", .user = "nobody", .substate = 41, .is_idle_sister = true);
	PUT_JOB("2.srv", .user = "no-such-user", .substate = 41, .is_idle_sister = true);
	assert_string_equal(jobs_of(nobody), "1.srv running");
	assert_string_equal(jobs_of(0), "");
	assert_string_equal(jobs_of(1001), "");
	assert_int_equal(job_named("1.srv").uid, nobody);
}

TEST(test_jobs_come_oldest_first_and_by_the_id_in_the_file)
{
	const time_t now = time(NULL);

	PUT_JOB("10.srv", .started = now);
	PUT_JOB("9.srv", .started = now);
	assert_ok(rename(PUT_JOB("11.long-name", .started = now - 1), in_image(JOBS_DIR "11.long-nam.JB")));
	assert_ok(rename(PUT_JOB("12.srv"), in_image(JOBS_DIR "12.srv.JC")));
	assert_string_equal(jobs_of(1001), "11.long-name running, 9.srv running, 10.srv running");
	scheduler.options.only_job = "11.long-name";
	assert_string_equal(jobs_of(ANY_USER), "11.long-name running");
}

TEST(test_job_from_before_the_boot_is_not_entered)
{
	PUT_JOB("1.srv", .started = 1000000000);
	assert_string_equal(jobs_of(1001), "1.srv ending");
	assert_contains(refusal_over("1.srv"), "job 1.srv is left over from before its last boot");
}

TEST(test_unreadable_file_names_its_cause_and_hides_no_other_job)
{
	PUT_JOB("1.srv", .version = 2400);
	assert_ok(truncate(PUT_JOB("2.srv", .uid = 1002), 1000));
	put(JOBS_DIR "3\033.JB", "%s", "");
	assert_ok(mkfifo(in_image(JOBS_DIR "4.srv.JB"), 0600));
	PUT_JOB("5.srv");

	assert_string_equal(jobs_of(1001), "1.srv unreadable, 3\\x1b unreadable, 4.srv unreadable, 5.srv running");
	assert_contains(refusal_over("1.srv"), "unless job 1.srv is yours: PBS's file of it has layout 2400");
	assert_contains(refusal_over("2.srv"), "PBS's file of job 2.srv is damaged or cut short at byte 896");
}

TEST(test_every_prefix_of_a_file_is_refused)
{
	CLEANUP(free_text) char *data = NULL;
	const ssize_t size = file_read(PUT_JOB("1.srv"), 1 << 20, &data);
	struct job_file file = {0};

	assert_ok(job_file_parse(data, (size_t)size, &file, &error));
	for (size_t cut = 1; cut < (size_t)size; cut++) {
		CLEANUP(free_text) char *part = memcpy(malloc(cut), data, cut);

		assert_int_equal(job_file_parse(part, cut, &file, &error), -EBADMSG);
	}
}

TEST(test_run_ends_with_its_file_or_a_requeue_but_not_with_damage)
{
	const char *path = PUT_JOB("1.srv", .run = 1);
	const struct job job = job_named("1.srv");

	assert_ok(truncate(path, 10));
	assert_int_equal(scheduler_run_stage(&job), RUN_GOES_ON);
	PUT_JOB("1.srv", .run = 1, .started = time(NULL) + 5);
	struct job later = job_named("1.srv");
	assert_true(job_is_same_run(&job, &later));

	PUT_JOB("1.srv", .run = 2);
	later = job_named("1.srv");
	assert_false(job_is_same_run(&job, &later));
	assert_int_equal(scheduler_run_stage(&job), RUN_OVER);
	assert_ok(unlink(path));
	assert_int_equal(scheduler_run_stage(&later), RUN_OVER);
}

TEST(test_job_ends_on_the_primary_with_its_script)
{
	const pid_t gone = INT32_MAX; /* above any kernel's pid_max */

	PUT_JOB("1.srv", .flags = 1, .session = getpid());
	struct job job = job_named("1.srv");
	assert_string_equal(jobs_of(1001), "1.srv running");
	PUT_JOB("1.srv", .flags = 1, .session = gone);
	assert_string_equal(jobs_of(1001), "1.srv ending");
	assert_int_equal(scheduler_run_stage(&job), RUN_TOLD_TO_END);
	assert_int_equal(scheduler_adopt(&scheduler, &job, NULL, deadline_in(0), NULL, &error), -ESRCH);

	/* On a sister, and with a checkpoint */
	PUT_JOB("1.srv", .session = gone);
	assert_string_equal(jobs_of(1001), "1.srv running");
	PUT_JOB("1.srv", .flags = 0x11, .session = gone);
	assert_string_equal(jobs_of(1001), "1.srv running");
}

TEST(test_hooks_note_ends_one_run_on_a_sister)
{
	CLEANUP(strings_free) struct strings left = {0};

	PUT_JOB("1[2].srv");
	PUT_JOB("2.srv", .flags = 1);
	struct job sister = job_named("1[2].srv"), primary = job_named("2.srv");
	assert_ok(ending_note(&sister, &error));
	assert_ok(ending_note(&primary, &error));
	endings_keep(&(struct jobs){&sister, 1});
	assert_string_equal(jobs_of(1001), "1[2].srv ending, 2.srv running");
	assert_int_equal(scheduler_run_stage(&sister), RUN_TOLD_TO_END);

	PUT_JOB("1[2].srv", .run = 1);
	sister = job_named("1[2].srv");
	assert_int_equal(sister.state, JOB_RUNNING);
	endings_keep(&(struct jobs){&sister, 1});
	assert_ok(paths_matching(&left, "%s/*", in_image("/run/gpu-adopt/pbs/endings")));
	assert_int_equal(left.count, 0);
}

/* Waits until a search may be remembered, and makes one. */
static const char *settled_jobs_of(uid_t uid)
{
	while (roster_stamp(in_image(JOBS_DIR)) == 0)
		(void)deadline_pause(deadline_in(1000), 10);
	return jobs_of(uid);
}

TEST(test_second_search_opens_no_other_users_file_and_misses_no_change)
{
	CLEANUP(close_fd) int opens = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	const char *others = PUT_JOB("2.srv", .uid = 1002);
	struct inotify_event event;

	PUT_JOB("1.srv");
	assert_string_equal(settled_jobs_of(1001), "1.srv running");
	assert_string_equal(settled_jobs_of(1003), "");
	assert_true(inotify_add_watch(opens, others, IN_OPEN) >= 0);
	PUT_JOB("1.srv", .substate = 43); /* in place */
	assert_string_equal(jobs_of(1001), "1.srv suspended");
	assert_string_equal(jobs_of(1003), "");
	assert_int_equal(read(opens, &event, sizeof(event)), -1);

	PUT_JOB("3.srv", .uid = 1003);
	assert_string_equal(jobs_of(1003), "3.srv running");
	assert_int_equal(read(opens, &event, sizeof(event)), sizeof(event));
	assert_ok(rename(PUT_JOB("2.srv"), in_image(JOBS_DIR "2.JB")));
	assert_string_equal(settled_jobs_of(1001), "1.srv suspended, 2.srv running");
	assert_string_equal(jobs_of(1001), "1.srv suspended, 2.srv running");
}

TEST(test_search_that_met_an_unreadable_file_is_not_remembered)
{
	assert_ok(truncate(PUT_JOB("1.srv"), 10));
	assert_string_equal(settled_jobs_of(1001), "1.srv unreadable");
	PUT_JOB("1.srv");
	assert_string_equal(jobs_of(1001), "1.srv running");
}

TEST(test_peers_are_the_other_hosts)
{
	CLEANUP(strings_free) struct strings peers = {0};

	PUT_JOB("1.srv", .hosts = "n10.example:15002/0*4+n1.example:15002/0+n2/1+n2/2");
	const struct job job = job_named("1.srv");
	assert_ok(scheduler_job_peers(&scheduler, &job, deadline_in(0), &peers, &error));
	assert_string_equal(joined(&peers), "n10.example n2");
}

static const char *as_a_user_sees(void)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};

	assert_ok(roster_read(&scheduler, 1001, deadline_in(20000), &jobs));
	return in_words(&jobs);
}

static void put_command(const char *name, const char *script)
{
	put(formatted("/opt/pbs/bin/%s", name), "#!/bin/sh\n%s\n", script);
	assert_ok(chmod(in_image(formatted("/opt/pbs/bin/%s", name)), 0755));
}

TEST(test_users_see_their_last_logins_list_and_what_the_server_adds)
{
	const char *first = PUT_JOB("1.srv");

	PUT_JOB("2.srv");
	PUT_JOB("3.srv", .uid = 1002);
	jobs_of(1001);
	PUT_JOB("4.srv");
	assert_string_equal(as_a_user_sees(), "1.srv running, 2.srv running");
	assert_ok(unlink(first));
	assert_string_equal(as_a_user_sees(), "2.srv running");

	/* 5.srv runs elsewhere, and 6.srv ends between the two commands. */
	put_command("qselect", "[ \"$5\" != -T ] || printf '%s.srv\\n' 4 5 6");
	put_command("qstat", "printf 'Job Id: %s\\n    job_state = R\\n\\n' $2 $3; echo Unknown Job Id $4; exit 153");
	assert_string_equal(as_a_user_sees(), "2.srv ending, 4.srv running");
}

TEST(test_scheduler_is_found_by_what_the_node_is_set_up_for)
{
	assert_string_equal(scheduler.name, "pbs");
	assert_string_equal(scheduler.job_variable, "PBS_JOBID");
	put(SLURM_CONF, "NodeName=n1\n");
	assert_ok(open_scheduler(""));
	assert_string_equal(scheduler.name, "pbs");
	assert_ok(open_scheduler(SLURM_CONF));
	assert_string_equal(scheduler.name, "slurm");

	put("/etc/pbs.conf", "PBS_HOME=/pbs\nPBS_START_MOM=0\n");
	assert_ok(open_scheduler(""));
	assert_string_equal(scheduler.name, "slurm");
	assert_ok(unlink(in_image(SLURM_CONF)));
	assert_ok(open_scheduler(""));
	assert_string_equal(scheduler.name, "pbs");
	put("/etc/pbs.conf", "PBS_START_MOM=1\n");
	assert_int_equal(open_scheduler(""), -EINVAL);
	assert_contains(error.text, "PBS_HOME");
}

static void assert_agrees_with_printjob(const char *stem, const struct job_file *file)
{
	CLEANUP(free_text) char *printed = NULL;

	assert_true(file_read(formatted("%s.printjob.txt", stem), 1 << 20, &printed) > 0);
	assert_contains(printed, formatted("\njobid:\t%s\n", file->id));
	assert_contains(printed, formatted("(%u)\nsvrflgs:\t%s%x (", (unsigned)file->substate, "0x", file->flags));
	assert_contains(printed, formatted("\nstime:\t\t%u\n", (unsigned)file->started));
	assert_contains(printed, formatted("\tuid\t%u\n", file->uid));
	assert_contains(printed, formatted("\neuser = %s\n", file->user));
	assert_contains(printed, formatted("\nexec_vnode = %s\n", file->vnodes));
	assert_contains(printed, formatted("\nexec_host2 = %s\n", file->hosts));
	assert_contains(printed, formatted("\nResource_List.place = %s\n", file->place));
	if (job_file_is_primary(file))
		assert_contains(printed, formatted("\nsession_id = %u\n", (unsigned)file->session));
	assert_contains(printed, formatted("\nrun_version = %u\n", (unsigned)file->run - 1));
}

TEST(test_reader_agrees_with_files_of_a_real_mom)
{
	CLEANUP(strings_free) struct strings paths = {0};
	const char *samples = getenv("PBS_SAMPLES");

	if (!samples || !file_exists(samples))
		skip();
	assert_ok(paths_matching(&paths, "%s/*.JB", samples));
	assert_true(paths.count > 0);
	FOR_EACH(path, &paths) {
		CLEANUP(job_file_free) struct job_file file = {0};
		const char *name = path_name(*path);

		assert_ok(job_file_read(*path, ANY_USER, &file, &error));
		assert_agrees_with_printjob(formatted("%.*s", (int)strlen(*path) - 3, *path), &file);
		assert_int_equal(job_file_state(&file), strstr(name, "suspended") ? JOB_SUSPENDED
							: strstr(name, "terminating") || strstr(name, "left-behind")
								? JOB_ENDING
								: JOB_RUNNING);
	}
}

#define ON_MOM(test) cmocka_unit_test_setup_teardown(test, setup, image_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_MOM(test_each_release_and_state),
		ON_MOM(test_idle_sister_goes_by_the_owners_name),
		ON_MOM(test_jobs_come_oldest_first_and_by_the_id_in_the_file),
		ON_MOM(test_job_from_before_the_boot_is_not_entered),
		ON_MOM(test_unreadable_file_names_its_cause_and_hides_no_other_job),
		ON_MOM(test_every_prefix_of_a_file_is_refused),
		ON_MOM(test_run_ends_with_its_file_or_a_requeue_but_not_with_damage),
		ON_MOM(test_job_ends_on_the_primary_with_its_script),
		ON_MOM(test_hooks_note_ends_one_run_on_a_sister),
		ON_MOM(test_second_search_opens_no_other_users_file_and_misses_no_change),
		ON_MOM(test_search_that_met_an_unreadable_file_is_not_remembered),
		ON_MOM(test_peers_are_the_other_hosts),
		ON_MOM(test_users_see_their_last_logins_list_and_what_the_server_adds),
		ON_MOM(test_scheduler_is_found_by_what_the_node_is_set_up_for),
		IN_IMAGE(test_reader_agrees_with_files_of_a_real_mom),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
