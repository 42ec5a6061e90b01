/*
 * The limits of docs/limits.md. A large site's files are read, and a mistake that would take without end is refused
 * with its cause. All of it happens under a cap on memory and on processor time.
 */
#include <sys/resource.h>

#include "doctor/pam_stack.h"
#include "doctor/sshd_config.h"
#include "image.h"
#include "login/settings.h"
#include "scheduler/scheduler.h"

#define MEMORY_CAP (96 << 20)
#define SECONDS_CAP 60 /* the kernel kills what runs away */
#define ONE_GPU "NodeName=n1 Gres=gpu:1\n"

static struct error error;

/* On top of what is mapped already, which under a sanitizer is terabytes. */
static int cap_resources(void **state)
{
	char pages[32];

	(void)state;
	if (attribute_read("/proc/self", "statm", pages, sizeof(pages)) < 0)
		return -1;
	const rlim_t memory = strtoul(pages, NULL, 10) * (rlim_t)getpagesize() + MEMORY_CAP;
	const struct rlimit cap = {memory, memory}, seconds = {SECONDS_CAP, SECONDS_CAP};
#ifdef __SANITIZE_ADDRESS__
	(void)cap; /* it holds freed memory back */
#else
	if (setrlimit(RLIMIT_AS, &cap) < 0)
		return -1;
#endif
	return setrlimit(RLIMIT_CPU, &seconds);
}

/* Each line is the prefix, its number and the suffix. */
static void append_lines(const char *path, unsigned count, const char *prefix, const char *suffix)
{
	CLEANUP(close_file) FILE *file = fopen(in_image(path), "ae");

	assert_non_null(file);
	for (unsigned i = 0; i < count; i++)
		(void)fprintf(file, "%s%u%s\n", prefix, i, suffix);
}

/* A file that includes the next one three times, fifteen deep: fourteen million in all. */
static void put_bomb(const char *dir, const char *keyword)
{
	for (unsigned i = 1; i < 15; i++) {
		const char *line = formatted("%s level%u\n", keyword, i + 1);

		put(formatted("%s/level%u", dir, i), "%s%s%s", line, line, line);
	}
	put(formatted("%s/level15", dir), "# the end\n");
}

static void put_gigabytes(const char *path)
{
	put(path, "%s", "");
	assert_ok(truncate(in_image(path), INT32_MAX));
}

static int count_gpus(void)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	struct scheduler scheduler;

	int r = scheduler_open(&scheduler, &(struct scheduler_options){in_image(""), "n1", .config = ""}, &error);
	if (r == 0)
		r = scheduler_inventory(&scheduler, &inventory, &error);
	return r < 0 ? r : (int)inventory.gpus.count;
}

static void assert_slurm_refused(const char *words)
{
	assert_true(count_gpus() < 0);
	assert_contains(error.text, words);
}

static void assert_pam_refused(const char *words)
{
	assert_true(pam_stack_has_session_line(".", "sshd", &error) < 0);
	assert_contains(error.text, words);
}

static void assert_sshd_refused(const char *words)
{
	struct sshd_value value;

	assert_true(sshd_config_find(".", (const char *[]){"UsePAM", NULL}, &value) < 0);
	assert_contains(formatted("%s: %s", value.file, value.text), words);
}

TEST(test_large_cluster_is_read)
{
	put(SLURM_CONF, "%s", "");
	append_lines(SLURM_CONF, 100000, "NodeName=cpu", " CPUs=128 RealMemory=512000 Features=rome,ib State=UNKNOWN");
	put("/etc/slurm/rack.conf", "NodeName=r[1-1000]n[1-1000] CPUs=4\n");
	append_lines(SLURM_CONF, 10000, "Include rack.conf # ", "");
	append_lines(SLURM_CONF, 1, "NodeName=n[", "-65535] Gres=gpu:1024");
	put(GRES_CONF, "Name=gpu File=/dev/accel[0-1023]\nName=nic File=/dev/vf[0-1023]\n");
	assert_int_equal(count_gpus(), 1024);
}

TEST(test_endless_ranges_of_nodes_are_refused)
{
	const char *const lists[] = {"node[1-999999999]", "node[1-99999999999999999999999]", "n[0-65536]",
				     "r[1-60000]c[1-60000]n[1-60000]", "a[1-1024][1-1024],b"};

	for (size_t i = 0; i < LENGTH(lists); i++) {
		const char *words = formatted(".conf:2: NodeName=%s is too long a list: a range may span", lists[i]);

		put(SLURM_CONF, ONE_GPU "NodeName=%s\n", lists[i]);
		assert_slurm_refused(formatted("slurm%s", words));
		put(SLURM_CONF, ONE_GPU);
		put(GRES_CONF, "\nNodeName=%s Name=gpu File=/dev/nvidia0\n", lists[i]);
		assert_slurm_refused(formatted("gres%s", words));
	}
	put(SLURM_CONF, "NodeName=n[[1-9]-[1-9]]\n");
	assert_slurm_refused("slurm.conf:1: NodeName=n[[1-9]-[1-9]] is no valid list");
}

TEST(test_endless_gpus_and_files_are_refused)
{
	put(SLURM_CONF, "NodeName=n1 Gres=gpu:999999999\n");
	assert_slurm_refused("at most 1024 GPUs");
	put(SLURM_CONF, ONE_GPU);
	put(GRES_CONF, "Name=gpu File=/dev/nvidia[1-999999999]\n");
	assert_slurm_refused("gres.conf:1: /dev/nvidia[1-999999999] is too many files");
	put(GRES_CONF, "Name=gpu File=/dev/accel[0-1024]\n");
	assert_slurm_refused("a node may have 1024 GPUs");
	put(GRES_CONF, "%s", "");
	append_lines(GRES_CONF, 10000, "Name=nic File=/dev/nic", "vf[1-1024]");
	assert_slurm_refused("gres.conf:5: /dev/nic4vf[1-1024] is too many files");
}

TEST(test_slurm_includes_are_bounded)
{
	put(SLURM_CONF, "Include nodes.conf\n");
	put("/etc/slurm/nodes.conf", "Include slurm.conf\n");
	assert_slurm_refused("slurm.conf:1: includes nest over 16 deep; see that no file includes itself");
	put(SLURM_CONF, "Include level1\n");
	put_bomb("/etc/slurm", "Include");
	assert_slurm_refused("there are over 16384 includes");
	put(SLURM_CONF, ONE_GPU);
	put(GRES_CONF, "Include gres.conf\n");
	assert_slurm_refused("gres.conf:1: includes nest over 16 deep");
}

TEST(test_slurm_files_are_bounded_together)
{
	put_gigabytes(SLURM_CONF);
	assert_slurm_refused("slurm.conf: a file and its includes may have 32 MiB together");
	put("/etc/slurm/large.conf", "#%*s\n", 1 << 20, "");
	put(SLURM_CONF, "%s", "");
	append_lines(SLURM_CONF, 10000, "Include large.conf # ", "");
	assert_slurm_refused("slurm.conf:32: cannot read");
	put(SLURM_CONF, "Include slurm.conf\n#%*s\n", 9 << 20, "");
	assert_slurm_refused("32 MiB together");
}

TEST(test_pam_stack_is_bounded)
{
	put(PAM_SITE_DIR "/sshd", "@include sshd\n@include sshd\n");
	assert_pam_refused("more than 128 includes; does a file include itself?");
	put(PAM_SITE_DIR "/sshd", "session substack level1\n");
	put_bomb(PAM_SITE_DIR, "session include");
	assert_pam_refused("more than 128 includes");
	put(PAM_SITE_DIR "/sshd", "%s", "");
	append_lines(PAM_SITE_DIR "/sshd", 1025, "session optional pam_", ".so");
	assert_pam_refused("sshd:1025: the stack has more than 1024 entries");
	put_gigabytes(PAM_SITE_DIR "/sshd");
	assert_pam_refused("sshd: File too large");
}

TEST(test_sshd_config_is_bounded)
{
	struct sshd_value value;

	put(SSHD_CONFIG, "%s", "");
	put("/etc/ssh/user.conf", "Match User alice\n  X11Forwarding yes\n");
	append_lines(SSHD_CONFIG, 10000, "Include user.conf # ", "");
	append_lines(SSHD_CONFIG, 1, "UsePAM yes # ", "");
	assert_int_equal(sshd_config_find(".", (const char *[]){"UsePAM", NULL}, &value), 1);

	put(SSHD_CONFIG, "Include sshd_*\n");
	assert_sshd_refused("sshd_config: includes nest over 16 deep; see that no file includes itself");
	put(SSHD_CONFIG, "Include level1\n");
	put_bomb("/etc/ssh", "Include");
	assert_sshd_refused("may be 16384 files");
	put_gigabytes(SSHD_CONFIG);
	assert_sshd_refused("of 16 MiB together");
}

TEST(test_settings_file_is_bounded)
{
	struct settings settings;

	put_gigabytes(SETTINGS);
	assert_int_equal(settings_load(&settings, ".", 0, NULL, &error), -EFBIG);
	assert_contains(error.text, "gpu-adopt.conf: File too large");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_large_cluster_is_read),
		IN_IMAGE(test_endless_ranges_of_nodes_are_refused),
		IN_IMAGE(test_endless_gpus_and_files_are_refused),
		IN_IMAGE(test_slurm_includes_are_bounded),
		IN_IMAGE(test_slurm_files_are_bounded_together),
		IN_IMAGE(test_pam_stack_is_bounded),
		IN_IMAGE(test_sshd_config_is_bounded),
		IN_IMAGE(test_settings_file_is_bounded),
	};

	return cmocka_run_group_tests(tests, cap_resources, NULL);
}
