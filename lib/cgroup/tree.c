#include "cgroup/tree.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

typedef int visitor(const char *dir, void *context);

/* Visits the children, then the directory. Users can make children in some layouts; PATH_SIZE bounds the depth. */
static int walk(const char *dir, visitor *visit, void *context)
{
	CLEANUP(close_dir) DIR *entries = opendir(dir);
	char child[PATH_SIZE];

	if (!entries)
		return errno == ENOENT ? 0 : -errno;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (entry->d_type != DT_DIR || text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		if (TEXT_FORMAT(child, "%s/%s", dir, entry->d_name) == 0 && walk(child, visit, context) == -ENOMEM)
			return -ENOMEM;
	}
	return visit(dir, context);
}

static int collect_processes(const char *dir, void *pids)
{
	char path[PATH_SIZE];
	int r = TEXT_FORMAT(path, "%s/cgroup.procs", dir);

	return r < 0 ? r : pids_read(path, pids);
}

int cgroup_processes(const struct cgroup *cgroup, struct pids *ret)
{
	return walk(cgroup->dir, collect_processes, ret);
}

int cgroup_identify(struct cgroup *cgroup)
{
	struct stat status;

	if (stat(cgroup->dir, &status) < 0)
		return -errno;
	cgroup->inode = status.st_ino;
	return 0;
}

bool cgroup_stands(const struct cgroup *cgroup)
{
	struct stat status;

	return stat(cgroup->dir, &status) == 0 && status.st_ino == cgroup->inode;
}

static int kill_and_remove(const char *dir, void *unused)
{
	CLEANUP(pids_free) struct pids pids = {0};

	(void)unused;
	(void)collect_processes(dir, &pids);
	FOR_EACH(pid, &pids)
		if (*pid != getpid())
			kill(*pid, SIGKILL);
	/* On v1 a frozen process does not die until it is thawed. */
	(void)attribute_write(dir, "freezer.state", "THAWED");
	return rmdir(dir) < 0 && errno != ENOENT ? -errno : 0;
}

int cgroup_destroy(const struct cgroup *cgroup, struct deadline deadline)
{
	int r = 0;

	while (cgroup_stands(cgroup)) {
		/* From Linux 5.14 this also wins against a process that keeps forking. */
		(void)attribute_write(cgroup->dir, "cgroup.kill", "1");
		r = walk(cgroup->dir, kill_and_remove, NULL);
		if (r == 0 || !deadline_pause(deadline, 20))
			break;
	}
	return r;
}

/* Reads a controller's attribute, which has one name on v1 and another on v2. Empty if there is none. */
static void read_either(const struct cgroups *cgroups, const char *controller, const char *v1, const char *v2,
			char *buffer, size_t size)
{
	const struct cgroup *cgroup = cgroups_for(cgroups, controller);

	buffer[0] = '\0';
	if (cgroup)
		(void)attribute_read(cgroup->dir, cgroup_is_v2(cgroup) ? v2 : v1, buffer, size);
}

bool cgroups_frozen(const struct cgroups *cgroups)
{
	char state[16];

	read_either(cgroups, "freezer", "freezer.state", "cgroup.freeze", state, sizeof(state));
	return text_equal(state, "1") || text_equal(state, "FROZEN") || text_equal(state, "FREEZING");
}

static bool read_number(const char *dir, const char *name, uint64_t *ret)
{
	char text[32];

	return attribute_read(dir, name, text, sizeof(text)) == 0 && text_to_number(text, UINT32_MAX, ret) == 0;
}

bool cgroups_have_room(const struct cgroups *cgroups, unsigned processes)
{
	const struct cgroup *cgroup = cgroups_for(cgroups, "pids");
	struct cgroup at = cgroup ? *cgroup : (struct cgroup){0};
	uint64_t limit, use;

	for (; strlen(at.path) > 1; path_to_parent(at.path), path_to_parent(at.dir))
		if (read_number(at.dir, "pids.max", &limit) && read_number(at.dir, "pids.current", &use) &&
		    use + processes > limit)
			return false;
	return true;
}

uint64_t cgroups_memory_limit(const struct cgroups *cgroups)
{
	const uint64_t v1_unlimited = UINT64_C(1) << 62; /* v1 says "none" with a number near 2^63 */
	char text[32];
	uint64_t limit;

	read_either(cgroups, "memory", "memory.limit_in_bytes", "memory.max", text, sizeof(text));
	return text_to_number(text, v1_unlimited, &limit) == 0 ? limit : 0;
}

uint64_t cgroups_memory_use(const struct cgroups *cgroups)
{
	char text[32];
	uint64_t use;

	read_either(cgroups, "memory", "memory.usage_in_bytes", "memory.current", text, sizeof(text));
	return text_to_number(text, UINT64_MAX, &use) == 0 ? use : 0;
}

static uint64_t read_oom_kills(const char *dir, const char *name)
{
	static const char key[] = "\noom_kill ";
	char text[512];
	uint64_t count = 0;

	(void)attribute_read(dir, name, text, sizeof(text));
	const char *value = strstr(text, key);
	if (value) {
		value += strlen(key);
		(void)text_take_number(&value, UINT64_MAX, &count);
	}
	return count;
}

static int add_v1_oom_kills(const char *dir, void *sum)
{
	*(uint64_t *)sum += read_oom_kills(dir, "memory.oom_control");
	return 0;
}

uint64_t cgroups_oom_kills(const struct cgroups *cgroups)
{
	const struct cgroup *cgroup = cgroups_for(cgroups, "memory");
	uint64_t sum = 0;

	if (cgroup && cgroup_is_v2(cgroup))
		return read_oom_kills(cgroup->dir, "memory.events");
	/* v1 counts a kill only in the victim's own cgroup. */
	if (cgroup)
		(void)walk(cgroup->dir, add_v1_oom_kills, &sum);
	return sum;
}

void cgroups_cpus(const struct cgroups *cgroups, char *buffer, size_t size)
{
	read_either(cgroups, "cpuset", "cpuset.cpus", "cpuset.cpus", buffer, size);
}

uint64_t cgroups_cpu_quota(const struct cgroups *cgroups)
{
	char quota_text[48], period_text[48];
	const char *p = quota_text;
	uint64_t quota, period;

	/* v2 has both numbers in one file. */
	read_either(cgroups, "cpu", "cpu.cfs_quota_us", "cpu.max", quota_text, sizeof(quota_text));
	read_either(cgroups, "cpu", "cpu.cfs_period_us", "cpu.max", period_text, sizeof(period_text));
	if (text_take_number(&p, UINT64_MAX / 100, &quota) < 0 ||
	    text_to_number(*p ? p + 1 : period_text, UINT32_MAX, &period) < 0 || period == 0)
		return 0;
	return quota * 100 / period;
}
