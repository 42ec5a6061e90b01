/*
 * libFuzzer target: damage to the caches that logins leave for each other: the steps' owners, what is known
 * of slurmd, a user's PBS jobs. The product writes them once. An input picks one, cuts it short or not, and is XORed
 * onto it.
 */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/paths.h"
#include "fuzz.h"
#include "pbs/roster.h"
#include "scheduler/scheduler.h"
#include "slurm/daemon.h"

#define USER 1001
#define STAMP 1

static const struct scheduler_options options = {SYSTEM_ROOT, .node = "", .config = ""};
static struct scheduler intact;

static struct {
	struct cache {
		char path[PATH_SIZE], *data;
		size_t size;
	} * items;
	size_t count;
} caches;

/* We pass for slurmd. */
int slurmd_find(const char *node, struct slurmd *ret)
{
	(void)node;
	*ret = (struct slurmd){0};
	return process_read(getpid(), &ret->process);
}

/* The disk is not waited for. */
int fsync(int fd)
{
	(void)fd;
	return 0;
}

/* It never answers, which is remembered too. */
static void start_step(unsigned job)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	(void)TEXT_FORMAT(address.sun_path, "spool/n1_%u.4294967292", job);
	require(fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, 1) == 0);
}

static void log_in(void)
{
	CLEANUP(jobs_free) struct jobs jobs = {0};
	CLEANUP(strings_free) struct strings ids = {0}, pbs_ids = {0};
	struct scheduler scheduler;
	struct error error;

	/* A damaged path could lead out of the scratch directory, so the steps are sought where they are. */
	(void)scheduler_open(&scheduler, &options, &error);
	(void)roster_recall(USER, STAMP, &pbs_ids);
	FOR_EACH(id, &pbs_ids)
		require(!strchr(*id, '/'));
	(void)scheduler_recall_jobs(&intact, USER, &ids);
	(void)scheduler_find_jobs(&intact, USER, deadline_in(0), &jobs, &error);
	/* Only a step's own word makes a job one that can be entered. */
	FOR_EACH(job, &jobs)
		require(job->state != JOB_RUNNING);
}

static void make_caches(void)
{
	static const char conf[] = "SlurmdSpoolDir=/spool\nNodeName=n1 NodeHostname=localhost\n";
	CLEANUP(strings_free) struct strings paths = {0};
	struct error error;

	fuzz_put("/etc/slurm/slurm.conf", conf, strlen(conf));
	fuzz_put("/spool/cred_state", "", 0);
	for (unsigned job = 7; job <= 9; job++)
		start_step(job);
	require(scheduler_open(&intact, &options, &error) == 0);
	/* A listing is only remembered once the directory has been left alone for a while. */
	(void)deadline_pause(deadline_in(1200), 1200);
	log_in();
	roster_write(USER, STAMP, &(struct jobs){&(struct job){"7.server", .uid = USER}, 1});

	require(paths_matching(&paths, STATE_DIR "/*") == 0 && paths_matching(&paths, STATE_DIR "/*/*/*") == 0);
	FOR_EACH(path, &paths) {
		struct cache cache = {0};
		ssize_t size = file_read(*path, 1 << 20, &cache.data);

		cache.size = (size_t)size;
		if (size > 0 && TEXT_COPY(cache.path, *path + strlen(SYSTEM_ROOT)) == 0)
			*LIST_ADD(&caches) = cache;
	}
	require(caches.count >= 3);
}

static void damage(const struct cache *cache, size_t cut, const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *copy = malloc(cache->size);

	require(copy);
	for (size_t i = 0; i < cache->size; i++)
		copy[i] = (char)(cache->data[i] ^ (i < size ? data[i] : 0));
	/* The name of a step's socket must not lead out of the scratch directory. */
	if (!memmem(copy, cache->size, "..", 2))
		fuzz_put(cache->path, copy, cache->size - cut % (cache->size + 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* libFuzzer's own paths are relative to where it was started. */
	CLEANUP(close_fd) int before = open(".", O_PATH | O_CLOEXEC);

	require(before >= 0 && chdir(fuzz_root()) == 0);
	if (caches.count == 0)
		make_caches();
	if (size >= 2) {
		const struct cache *cache = &caches.items[data[0] % caches.count];

		damage(cache, data[1], data + 2, size - 2);
		log_in();
		fuzz_put(cache->path, cache->data, cache->size);
	}
	require(fchdir(before) == 0);
	return 0;
}
