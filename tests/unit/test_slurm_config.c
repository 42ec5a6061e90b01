/* Host lists, the syntax of slurm.conf, and what is learnt from it. */
#include "image.h"
#include "scheduler/scheduler.h"
#include "slurm/config.h"
#include "slurm/hostlist.h"

static struct error error;
static const char *lines; /* as "key=<value>key=<value>;" */

static const char *expanded(const char *list)
{
	CLEANUP(strings_free) struct strings names = {0};

	assert_ok(hostlist_expand(list, 100, &names));
	return joined(&names);
}

static int note(const struct config_line *line, void *context, struct error *unused)
{
	(void)context, (void)unused;
	FOR_EACH(pair, line)
		lines = formatted("%s%s=<%s>", lines, pair->key, pair->value);
	lines = formatted("%s;", lines);
	return 0;
}

static int read_text(const char *text)
{
	put(SLURM_CONF, "%s", text);
	lines = "";
	return config_read(&(struct config_reader){.root = ".", .slurm_conf = SLURM_CONF, .handle = note}, SLURM_CONF,
			   &error);
}

static void assert_reads(const char *text, const char *expected)
{
	assert_ok(read_text(text));
	assert_string_equal(lines, expected);
}

static const char *spool_of(const char *node)
{
	struct scheduler scheduler;

	assert_ok(scheduler_open(&scheduler, &(struct scheduler_options){in_image(""), node, .config = ""}, &error));
	return keep(scheduler.spool + strlen(in_image("")));
}

TEST(test_host_lists_expand_in_order_and_keep_padding)
{
	assert_string_equal(expanded("gpu[08-10,7],login"), "gpu08 gpu09 gpu10 gpu7 login");
	assert_string_equal(expanded("r[1-2]n[9-10]-ib"), "r1n9-ib r1n10-ib r2n9-ib r2n10-ib");
	assert_string_equal(expanded("/dev/nvidia[3,0-1]"), "/dev/nvidia3 /dev/nvidia0 /dev/nvidia1");
	assert_string_equal(expanded(",a,, b"), "a b");
	assert_string_equal(expanded(""), "");
}

TEST(test_host_is_found_by_its_exact_name)
{
	assert_int_equal(hostlist_find("login,gpu[01-10]", "gpu03"), 3);
	assert_int_equal(hostlist_find("gpu[01-10]", "gpu3"), -ENOENT);
	assert_int_equal(hostlist_find("gpu[01-10]", "gpu0"), -ENOENT);
	assert_int_equal(hostlist_find("gpu[1-10]", "gpu03"), -ENOENT);
	assert_int_equal(hostlist_find("n[1-12][0-9]0", "n1230"), 113);
}

TEST(test_host_at_a_position_needs_no_expansion)
{
	char name[16];

	assert_ok(hostlist_at("login,r[1-1000]n[000-999]", 1000000, name, sizeof(name)));
	assert_string_equal(name, "r1000n999");
	assert_int_equal(hostlist_at("login,r[1-1000]n[000-999]", 1000001, name, sizeof(name)), -ENOENT);
}

TEST(test_bad_and_endless_host_lists_are_refused)
{
	CLEANUP(strings_free) struct strings names = {0};
	const char *const bad[] = {"n[", "n]", "n[]", "n[1-]", "n[3-1]", "n[1,]", "n[a-c]", "n[[1]]"};

	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_int_equal(hostlist_find(bad[i], "other"), -EINVAL);
	assert_int_equal(hostlist_find("node[1-999999999]", "node1"), -E2BIG);
	assert_int_equal(hostlist_find("a[1-60000]b[1-60000]", "other"), -E2BIG);
	assert_int_equal(hostlist_expand("n[1-4]", 3, &names), -E2BIG);
}

TEST(test_pairs_may_have_blanks_quotes_and_operators)
{
	assert_reads("  A=1\tB = \"x y\" C+=z D=e=f E=\n", "A=<1>B=<x y>C=<z>D=<e=f>E=<>;");
}

TEST(test_keys_ignore_case_and_the_last_wins)
{
	const struct config_line line = {(struct config_pair[]){{"FILE", "a"}, {"file", "b"}}, 2};

	assert_string_equal(config_value(&line, "File"), "b");
	assert_null(config_value(&line, "Files"));
}

TEST(test_comments_end_a_line_unless_escaped)
{
	assert_reads("# A=0\nA=1#B=2\n\nC=x\\#y\nD=\"p#q\"\n", "A=<1>;C=<x#y>;D=<\"p>;");
}

TEST(test_continued_lines_are_joined_with_nothing_between)
{
	assert_reads("A=1,\\\n2 \\  # why\n B=3\nC=x\\\\\nD=4\\", "A=<1,2>B=<3>;C=<x\\>;D=<4>;");
}

TEST(test_windows_line_ends_are_read)
{
	put("/etc/slurm/more.conf", "C=3\r\n");
	assert_reads("A=\"1\"\r\n\r\nB=x\\\r\ny\r\nInclude more.conf\r\n", "A=<1>;B=<xy>;C=<3>;");
}

TEST(test_includes_nest_and_are_relative_to_slurm_conf)
{
	put("/shared/hpc.conf", "A=1\ninclude nodes.conf\n");
	put("/etc/slurm/nodes.conf", "B=2\n");
	assert_reads("ClusterName=HPC\nINCLUDE /shared/%c.conf\nC=3\n", "ClusterName=<HPC>;A=<1>;B=<2>;C=<3>;");
}

TEST(test_include_of_a_pattern_is_passed_over)
{
	put("/etc/slurm/conf.d/more.conf", "B=2\n");
	assert_reads("Include conf.d/*.conf\nA=1\n", "A=<1>;");
}

TEST(test_missing_and_looping_includes_name_their_line)
{
	assert_int_equal(read_text("A=1\nInclude gone.conf\n"), -ENOENT);
	assert_contains(error.text, "slurm.conf:2: cannot read ./etc/slurm/gone.conf");
	assert_int_equal(read_text("Include slurm.conf\nInclude slurm.conf\n"), -ELOOP);
	assert_contains(error.text, "slurm.conf:1: includes nest over 16 deep");
}

TEST(test_first_bad_line_is_named_and_the_rest_is_read)
{
	assert_int_equal(read_text("A=\\\n1\nslip\nagain\nB=2\n"), -EBADMSG);
	assert_string_equal(error.text, "./etc/slurm/slurm.conf:3: expected Key=Value");
	assert_string_equal(lines, "A=<1>;B=<2>;");
}

TEST(test_spool_directory_is_found_for_the_node)
{
	put(SLURM_CONF, "slip\nNodeName=node[1-999999999]\n");
	assert_string_equal(spool_of("n2"), "/var/spool/slurmd");
	put(SLURM_CONF, "slurmdspooldir=/spool/%%h/%%n\nNodeName=n[1-3] NodeHostname=host[7-9]\n");
	assert_string_equal(spool_of("n2"), "/spool/host8/n2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_host_lists_expand_in_order_and_keep_padding),
		IN_IMAGE(test_host_is_found_by_its_exact_name),
		IN_IMAGE(test_host_at_a_position_needs_no_expansion),
		IN_IMAGE(test_bad_and_endless_host_lists_are_refused),
		IN_IMAGE(test_pairs_may_have_blanks_quotes_and_operators),
		IN_IMAGE(test_keys_ignore_case_and_the_last_wins),
		IN_IMAGE(test_comments_end_a_line_unless_escaped),
		IN_IMAGE(test_continued_lines_are_joined_with_nothing_between),
		IN_IMAGE(test_windows_line_ends_are_read),
		IN_IMAGE(test_includes_nest_and_are_relative_to_slurm_conf),
		IN_IMAGE(test_include_of_a_pattern_is_passed_over),
		IN_IMAGE(test_missing_and_looping_includes_name_their_line),
		IN_IMAGE(test_first_bad_line_is_named_and_the_rest_is_read),
		IN_IMAGE(test_spool_directory_is_found_for_the_node),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
