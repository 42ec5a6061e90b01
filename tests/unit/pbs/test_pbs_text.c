/* pbs.conf, exec_vnode, the cgroups hook's paths and qstat's output. */
#include <inttypes.h>

#include "image.h"
#include "pbs/conf.h"
#include "pbs/layout.h"
#include "pbs/server.h"
#include "pbs/share.h"

static struct error error;

TEST(test_pbs_conf_as_people_write_it)
{
	static const char *const texts[] = {
		"PBS_HOME=/pbs\nPBS_START_MOM=1\nPBS_MOM_NODE_NAME=n1\n",
		"\xef\xbb\xbfPBS_HOME=/pbs\r\nPBS_START_MOM=1\r\nPBS_MOM_NODE_NAME=n1",
		"#PBS_HOME=/old\n\texport PBS_HOME=\"/pbs\" # moved\nPBS_START_MOM = '1'\nPBS_MOM_NODE_NAME=n1\t# a\n",
		"PBS_MOM_HOME=/pbs\nPBS_HOME=/server\nPBS_START_MOM=0\nPBS_START_MOM=1\nPBS_MOM_NODE_NAME=n1\nstray\n",
	};
	struct pbs_conf conf;

	assert_int_equal(pbs_conf_read(".", &conf, &error), -ENOPKG);
	for (size_t i = 0; i < LENGTH(texts); i++) {
		put(PBS_CONF, "%s", texts[i]);
		assert_ok(pbs_conf_read(".", &conf, &error));
		assert_string_equal(formatted("%s %s %d", conf.home, conf.node, conf.starts_mom), "/pbs n1 1");
	}
}

TEST(test_pid_that_is_no_moms_does_not_count)
{
	struct process mom;

	put("/mom_priv/mom.lock", "%d\n", getpid());
	assert_int_equal(mom_find(".", &mom), -ESRCH);
}

/* CPUs, KiB and GPUs on n1. */
static const char *share(const char *vnodes, const char *hosts, const char *place)
{
	struct share found;

	if (share_of_node(&(struct job_file){.vnodes = vnodes, .hosts = hosts, .place = place}, "n1", &found, &error) <
	    0)
		return error.text;
	return formatted("%" PRIu64 " %" PRIu64 " %" PRIu64 "%s", found.cpus, found.memory >> 10, found.gpus,
			 found.exclusive ? " alone" : "");
}

TEST(test_share_sums_this_hosts_chunks)
{
	assert_string_equal(share("(n10:ncpus=9:mem=9gb)+(n1:ncpus=1:mem=100kb:ngpus=1)+(N1.example:ncpus=2:mem=1MB)+"
				  "(n1:ncpus=0:ngpus=2:scratch=5gb)",
				  "", ""),
			    "3 1124 3");
	assert_string_equal(share("(n1[0]:ncpus=4:mem=1gb+n1[1]:mem=128w)+(n2[0]:ncpus=4)", "", ""), "4 1048577 0");
	assert_string_equal(share("(a:ncpus=1)+(b:ncpus=2+c:ngpus=1)+(d:ncpus=4)", "n2/0+n1.x:15002/0*2+n3/0", ""),
			    "2 0 1");
}

TEST(test_share_that_cannot_be_told_is_an_error)
{
	assert_contains(share("(n10:ncpus=1)+(n:ncpus=1)", "n10/0+n/0", ""), "nothing on n1");
	assert_contains(share("(a:ncpus=1)+(b:ncpus=2)", "n1/0", ""), "nothing on n1");
	assert_contains(share("(n1:mem=lots)", "", ""), "no amount");
	assert_contains(share("(n1:mem=99999999pb)", "", ""), "no amount");
	assert_contains(share("(n1:ngpus=-1)", "", ""), "no amount");
}

TEST(test_exclusive_vnode_is_not_the_whole_host)
{
	assert_string_equal(share("(n1:ncpus=1)", "", "scatter:excl"), "1 0 0 alone");
	assert_string_equal(share("(n1[0]:ncpus=1)", "", "excl"), "1 0 0");
	assert_string_equal(share("(n1[0]:ncpus=1)", "", "exclhost:pack"), "1 0 0 alone");
	assert_string_equal(share("(n1:ncpus=1)", "", "group=excl"), "1 0 0");
}

static const char *paths(const char *templates, const char *id)
{
	CLEANUP(strings_free) struct strings found = {0};

	return layout_paths(templates, id, &found, &error) < 0 ? error.text : joined(&found);
}

TEST(test_cgroup_paths_of_each_release)
{
	assert_string_equal(paths("", "12[3].pbs-1.x"),
			    "pbs_jobs.service/jobid/12[3].pbs-1.x pbspro.slice/pbspro-12\\x5b3\\x5d.pbs\\x2d1.x.slice "
			    "pbspro/12[3].pbs-1.x");
	assert_contains(paths("/sys/fs/cgroup/a/%n.%I/, /b/%n", "12.srv"), "a/12.1 b/12 pbs_jobs");
	/* The second would be every subjob's. */
	assert_contains(paths("a/%n.%I,b/%n,c/%n-%i", "12[3].srv"), "a/12.4 c/12-3 pbs_jobs");
}

TEST(test_template_must_name_one_job)
{
	static const char *const templates[] = {"jobs", "jobs/%i", "jobs/%x", "jobs/%j%", "%j/..", "/"};

	for (size_t i = 0; i < LENGTH(templates); i++)
		assert_contains(paths(templates[i], "12.srv"), "pbs_cgroup cannot be");
}

TEST(test_listing_from_qstat)
{
	CLEANUP(listings_free) struct listings jobs = {0};

	assert_ok(setenv("TZ", "EST5", 1));
	assert_ok(listings_parse(keep("Job Id: 7[2].srv.example\n    Job_Name = a\033\n\tb\n    job_state = R\n"
				      "    exec_host = n2/0*4+n1\n\t/0\n    Resource_List.walltime = 100:00:01\n"
				      "    stime = Sat Jan  2 00:00:00 2027\n\n"
				      "Job Id: 8.srv\n    job_state = E\n\n"
				      "Job Id: 9.srv\n    job_state = H\n    Resource_List.walltime = 01:00:00\n"),
				 &jobs));
	assert_int_equal(jobs.count, 2);
	const struct listing *job = jobs.items;
	assert_string_equal(formatted("%s %s %s %s", job->id, job->alias, job->name, job->node),
			    "7[2].srv.example 7[2] a\\x1bb n2");
	assert_true(job->state == JOB_RUNNING && job->ends == 1798848000 + 360001);
	assert_true(job[1].state == JOB_STARTING && job[1].ends == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_pbs_conf_as_people_write_it),
		IN_IMAGE(test_pid_that_is_no_moms_does_not_count),
		IN_IMAGE(test_share_sums_this_hosts_chunks),
		IN_IMAGE(test_share_that_cannot_be_told_is_an_error),
		IN_IMAGE(test_exclusive_vnode_is_not_the_whole_host),
		IN_IMAGE(test_cgroup_paths_of_each_release),
		IN_IMAGE(test_template_must_name_one_job),
		IN_IMAGE(test_listing_from_qstat),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
