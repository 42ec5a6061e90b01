/* What is remembered of the spool directory. Plain files pass for the steps' sockets. */
#include "image.h"
#include "slurm/steps.h"

#define EXTERN ".4294967292"
#define ALICE 1001

static const struct scheduler scheduler = {.options = {.node = ""}, .name = "slurm", .spool = "spool"};
static struct error error;

/* Lists the steps, learns that all are Alice's, and says whether the listing could be stamped. */
static bool learn(const struct scheduler *by)
{
	CLEANUP(steps_free) struct steps steps = {0};

	assert_ok(steps_list_extern(by, &steps, &error));
	FOR_EACH(step, &steps)
		step->uid = ALICE;
	steps_remember(by, &steps);
	return steps.new_stamp != 0;
}

static const char *recalled(uid_t uid)
{
	CLEANUP(strings_free) struct strings ids = {0};

	return scheduler_recall_jobs(&scheduler, uid, &ids) < 0 ? "unknown" : joined(&ids);
}

static void let_settle(void)
{
	(void)deadline_pause(deadline_in(1600), 1600);
}

TEST(test_new_step_is_seen_however_soon_it_follows_a_listing)
{
	put("/spool/n_7" EXTERN, "%s", "");
	assert_string_equal(recalled(ALICE), "unknown");
	assert_false(learn(&scheduler));
	assert_string_equal(recalled(ALICE), "7");
	assert_string_equal(recalled(ALICE + 1), "");

	let_settle();
	assert_true(learn(&scheduler));
	assert_string_equal(recalled(ALICE), "7");
	put("/spool/n_8" EXTERN, "%s", "");
	assert_string_equal(recalled(ALICE), "unknown");
	let_settle();
	assert_string_equal(recalled(ALICE), "unknown");
}

TEST(test_listing_for_one_node_does_not_pass_for_the_whole)
{
	struct scheduler of_node = scheduler;

	put("/spool/n_7" EXTERN, "%s", "");
	put("/spool/m_8" EXTERN, "%s", "");
	let_settle();
	of_node.options.node = "n";
	assert_true(learn(&of_node));
	assert_string_equal(recalled(ALICE), "unknown");
}

TEST(test_memory_cut_short_is_not_believed)
{
	put("/spool/n_7" EXTERN, "%s", "");
	(void)learn(&scheduler);
	assert_ok(truncate("run/gpu-adopt/owners", 200));
	assert_string_equal(recalled(ALICE), "unknown");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_new_step_is_seen_however_soon_it_follows_a_listing),
		IN_IMAGE(test_listing_for_one_node_does_not_pass_for_the_whole),
		IN_IMAGE(test_memory_cut_short_is_not_believed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
