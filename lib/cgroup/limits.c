#include "cgroup/limits.h"

#include <errno.h>
#include <inttypes.h>

#define PERIOD_MICROSECONDS 100000

/* On v2 a cgroup has a controller only if each of its ancestors hands it down. */
static int hand_down(const struct cgroup *cgroup, const char *controller)
{
	struct cgroup top, parent = *cgroup;

	cgroup_top(cgroup, &top);
	if (text_equal(top.dir, cgroup->dir))
		return 0;
	path_to_parent(parent.path);
	path_to_parent(parent.dir);
	int r = hand_down(&parent, controller);
	return r < 0 ? r : attribute_write(parent.dir, "cgroup.subtree_control", "+%s", controller);
}

static int find_controller(const struct cgroups *cgroups, const char *controller, const struct cgroup **ret)
{
	*ret = cgroups_for(cgroups, controller);
	if (!*ret)
		return -ENOENT;
	return cgroup_is_v2(*ret) ? hand_down(*ret, controller) : 0;
}

int cgroups_limit_cpus(const struct cgroups *cgroups, uint64_t cpus, struct error *error)
{
	const struct cgroup *cgroup;
	int r = find_controller(cgroups, "cpu", &cgroup);

	/* That is a new cgroup's period, on v1 and on v2. */
	if (r == 0)
		r = attribute_write(cgroup->dir, cgroup_is_v2(cgroup) ? "cpu.max" : "cpu.cfs_quota_us", "%" PRIu64,
				    cpus * PERIOD_MICROSECONDS);
	return r < 0 ? error_system(error, r, "cannot set a limit with the cpu cgroup controller") : 0;
}

static int forbid_swap(const struct cgroup *cgroup, uint64_t bytes)
{
	int r = cgroup_is_v2(cgroup) ? attribute_write(cgroup->dir, "memory.swap.max", "0")
				     : attribute_write(cgroup->dir, "memory.memsw.limit_in_bytes", "%" PRIu64, bytes);

	/* The kernel may not count swap. */
	if (r == -ENOENT)
		return cgroup_is_v2(cgroup) ? 0 : attribute_write(cgroup->dir, "memory.swappiness", "0");
	return r;
}

int cgroups_limit_memory(const struct cgroups *cgroups, uint64_t bytes, struct error *error)
{
	const struct cgroup *cgroup;
	int r = find_controller(cgroups, "memory", &cgroup);

	if (r == 0)
		r = attribute_write(cgroup->dir, cgroup_is_v2(cgroup) ? "memory.max" : "memory.limit_in_bytes",
				    "%" PRIu64, bytes);
	if (r == 0)
		r = forbid_swap(cgroup, bytes);
	return r < 0 ? error_system(error, r, "cannot set a limit with the memory cgroup controller") : 0;
}
