/* Which GPUs a PBS job has, and narrowing the cgroups hook's allow list to them. */
#include "cgroup/filter.h"
#include "gpu/access.h"
#include "mom.h"
#include "node.h"
#include "pbs/gpus.h"
#include "pbs/grant.h"

static struct scheduler scheduler;
static struct error error;

/* The GPUs' order on the bus is not that of their files: index 0 is /dev/nvidia3. */
static int setup(void **state)
{
	int r = image_setup(state);

	put_pbs_conf();
	for (unsigned i = 0; i < 4; i++)
		put_nvidia(0x10 + i, 3 - i, A100, formatted("GPU-%u", i));
	return r < 0 ? r
		     : scheduler_open(&scheduler, &(struct scheduler_options){".", .node = "", .config = ""}, &error);
}

static const char *held(const struct inventory *inventory)
{
	char text[64];

	inventory_name_held(inventory, text, sizeof(text));
	return keep(text);
}

/* `count` is what our hook picks for it first, if it has been promised GPUs. */
static const char *gpus_after_grant(const char *id, const uint64_t *count)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(jobs_free) struct jobs jobs = {0};

	assert_ok(scheduler_find_jobs(&scheduler, ANY_USER, deadline_in(5000), &jobs, &error));
	const struct job *job = jobs_find(&jobs, id);
	assert_ok(scheduler_inventory(&scheduler, &inventory, &error));
	if ((count && grant_make(&scheduler, job, *count, deadline_in(5000), &error) < 0) ||
	    scheduler_job_gpus(&scheduler, job, deadline_in(5000), &inventory, &error) < 0)
		return error.text;
	return held(&inventory);
}

static const char *gpus_of(const char *id)
{
	return gpus_after_grant(id, NULL);
}

static const char *start_with_our_hook(const char *id, uint64_t count, int run)
{
	assert_ok(grant_promise(&scheduler, id, &error));
	PUT_JOB(id, .vnodes = formatted("(n1:ncpus=1:ngpus=%u)", (unsigned)count), .run = run);
	return gpus_after_grant(id, &count);
}

TEST(test_with_no_hook_it_is_all_or_none)
{
	PUT_JOB("1.srv", .vnodes = "(n2:ngpus=4)+(n1:ncpus=1)");
	assert_contains(gpus_of("1.srv"), "0 of the 4 here");
	PUT_JOB("1.srv", .vnodes = "(n2:ngpus=2)+(n1:ngpus=2)");
	assert_contains(gpus_of("1.srv"), "2 of the 4 here, and no hook says which");
	PUT_JOB("1.srv", .vnodes = "(n1:ngpus=2)+(n1:ngpus=2)");
	assert_string_equal(gpus_of("1.srv"), "0,1,2,3");

	/* A GPU that is built into the CPU does not count, and does not open. */
	put_drm(0x02, "0x8086", 0, 128);
	assert_string_equal(gpus_of("1.srv"), "0,1,2,3");
}

TEST(test_exclusive_job_has_all_unless_another_runs_beside_it)
{
	PUT_JOB("1.srv", .vnodes = "(n1:ngpus=1)", .place = "excl");
	assert_string_equal(gpus_of("1.srv"), "0,1,2,3");
	PUT_JOB("2.srv", .uid = 1002);
	assert_contains(gpus_of("1.srv"), "no hook says which");
}

TEST(test_gpus_that_a_job_has_and_the_node_lacks_are_a_failure)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(rules_free) struct rules rules = {0};

	put_pbs_conf();
	assert_ok(scheduler_open(&scheduler, &(struct scheduler_options){".", .node = "", .config = ""}, &error));
	PUT_JOB("1.srv");
	assert_ok(scheduler_inventory(&scheduler, &inventory, &error));
	assert_false(inventory.schedules_gpus);
	PUT_JOB("1.srv", .vnodes = "(n1:ngpus=1)");
	assert_ok(scheduler_inventory(&scheduler, &inventory, &error));
	assert_true(inventory.schedules_gpus);
	assert_int_equal(gpus_rules(&inventory, &rules, &error), -ENODEV);
}

TEST(test_environment_file_names_uuids_or_device_files)
{
	PUT_JOB("1[2].srv", .vnodes = "(n1:ngpus=2)");
	put(MOM_HOME "/aux/1[2].srv.env", "CUDA_VISIBLE_DEVICES=GPU-1,GPU-0\nCUDA_DEVICE_ORDER=PCI_BUS_ID");
	assert_string_equal(gpus_of("1[2].srv"), "0,1");
	put(MOM_HOME "/aux/1[2].srv.env", "OFFLOAD_DEVICES=2\nCUDA_VISIBLE_DEVICES=\"1,0\"\r\n");
	assert_string_equal(gpus_of("1[2].srv"), "2,3");
	put(MOM_HOME "/aux/1[2].srv.env", "CUDA_VISIBLE_DEVICES=GPU-1,GPU-9");
	assert_contains(gpus_of("1[2].srv"), "the GPU GPU-9, which the driver does not list");
}

TEST(test_wildcard_in_the_hooks_list_assigns_nothing)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};

	assert_ok(scheduler_inventory(&scheduler, &inventory, &error));
	gpus_hold_listed(
		keep("a *:* rwm\nb *:* rwm\nc *:* rwm\nc 195:* rwm\nb 195:0 rwm\nc 195:255 rwm\nc 195:1 rwm\n"),
		&inventory);
	assert_string_equal(held(&inventory), "2");
}

TEST(test_grants_are_disjoint_and_return_with_the_jobs_end)
{
	assert_string_equal(start_with_our_hook("1.srv", 1, 1), "0");
	assert_string_equal(start_with_our_hook("2.srv", 2, 1), "1,2");
	assert_string_equal(start_with_our_hook("3.srv", 0, 1), "");
	assert_contains(start_with_our_hook("4.srv", 2, 1), "ngpus=2 on n1, but the node has 1 free");

	/* In its kill delay a job still uses its GPUs. */
	PUT_JOB("1.srv", .run = 1, .flags = 0x80000);
	assert_contains(start_with_our_hook("4.srv", 2, 1), "1 free");
	PUT_JOB("1.srv", .run = 1, .substate = 58);
	assert_string_equal(start_with_our_hook("4.srv", 2, 1), "0,3");
	assert_string_equal(start_with_our_hook("2.srv", 2, 1), "1,2");
	assert_string_equal(start_with_our_hook("2.srv", 1, 2), "1");
}

TEST(test_suspended_jobs_gpus_are_granted_last)
{
	assert_string_equal(start_with_our_hook("1.srv", 2, 0), "0,1");
	PUT_JOB("1.srv", .substate = 43, .flags = 0x200);
	assert_string_equal(start_with_our_hook("2.srv", 1, 0), "2");
	assert_string_equal(start_with_our_hook("3.srv", 2, 0), "0,3");
}

TEST(test_job_that_began_without_our_hook_is_granted_nothing)
{
	PUT_JOB("1.srv", .vnodes = "(n1:ngpus=1)");
	assert_contains(gpus_after_grant("1.srv", &(uint64_t){1}), "no hook says which");
	assert_int_equal(grant_promise(&scheduler, "../1", &error), -EINVAL);
}

static int note_line(const char *file, const char *line, const void *lines)
{
	return strings_add(*(struct strings *const *)lines, formatted("%s %s", file, line));
}

TEST(test_wildcards_are_broken_up_around_what_closes)
{
	struct rule items[] = {{false, 195, 1, 1, true}, {false, 195, 0, 247, false}};
	const struct rules rules = {items, LENGTH(items)};
	CLEANUP(strings_free) struct strings lines = {0};
	struct strings *context = &lines;

	assert_ok(filter_v1_narrowing(keep("a *:* rwm\nb *:* rwm\nc 1:* rw\nc 195:1 rwm\n"), &rules, note_line,
				      &context));
	assert_int_equal(lines.count, 0);
	assert_ok(filter_v1_narrowing(keep("c *:* rw\n"), &rules, note_line, &context));
	assert_int_equal(lines.count, 511 + 1 + 8 + 1);
	assert_contains(joined(&lines), "c 194:* rw devices.allow c 195:1 rw devices.allow c 195:248 rw");
	assert_contains(joined(&lines), "c 195:255 rw devices.allow c 196:* rw");
	assert_contains(joined(&lines), "c 511:* rw devices.deny c *:* rw");
	strings_free(&lines);
	assert_ok(filter_v1_narrowing(keep("c 195:* rwm\n"), &rules, note_line, &context));
	assert_int_equal(lines.count, 1 + 8 + 1);
}

#define WITH_GPUS(test) cmocka_unit_test_setup_teardown(test, setup, image_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_GPUS(test_with_no_hook_it_is_all_or_none),
		WITH_GPUS(test_exclusive_job_has_all_unless_another_runs_beside_it),
		IN_IMAGE(test_gpus_that_a_job_has_and_the_node_lacks_are_a_failure),
		WITH_GPUS(test_environment_file_names_uuids_or_device_files),
		WITH_GPUS(test_wildcard_in_the_hooks_list_assigns_nothing),
		WITH_GPUS(test_grants_are_disjoint_and_return_with_the_jobs_end),
		WITH_GPUS(test_suspended_jobs_gpus_are_granted_last),
		WITH_GPUS(test_job_that_began_without_our_hook_is_granted_nothing),
		IN_IMAGE(test_wildcards_are_broken_up_around_what_closes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
