#include "systemd/slice.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <systemd/sd-login.h>

#include "base/cleanup.h"
#include "systemd/manager.h"

#define SLICE "user-%u.slice"
#define PROPERTIES_DIR "/run/systemd/system.control/" SLICE ".d"

const struct cgroup *slice_tracker(const struct cgroups *cgroups)
{
	return cgroups_for(cgroups, "name=systemd");
}

int slice_cgroups(uid_t uid, struct cgroups *ret, struct error *error)
{
	char top[PATH_SIZE];
	int r = cgroups_of_process(1, ret, error);

	if (r < 0)
		return r;
	if (!slice_tracker(ret))
		return error_set(error, ENOENT, "systemd's cgroups are not mounted");
	/* systemd is in init.scope at the top of its tree, which in a container need not be the hierarchy's root. */
	(void)TEXT_COPY(top, slice_tracker(ret)->path);
	path_to_parent(top);
	FOR_EACH(cgroup, ret)
		if ((r = cgroup_at(cgroup, cgroup, "%s/user.slice/" SLICE, top, uid)) < 0)
			return error_system(error, r, "cannot find " SLICE, uid);
	return 0;
}

int slices_running(struct strings *ret, struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups cgroups = {0};
	char parent[PATH_SIZE];
	int r = slice_cgroups(0, &cgroups, error);

	if (r < 0)
		return r;
	(void)TEXT_COPY(parent, slice_tracker(&cgroups)->dir);
	path_to_parent(parent);
	r = paths_matching(ret, "%s/user-*.slice", parent);
	return r < 0 ? error_system(error, r, "cannot list the users' slices") : 0;
}

static bool closes_part_of(const struct rules *rules, bool block, uint64_t major)
{
	FOR_EACH(rule, rules)
		if (!rule->open && rule->block == block && rule->major == major)
			return true;
	return false;
}

int slice_allowed_devices(char *devices, const struct rules *rules, struct strings *ret)
{
	bool block = false;

	for (char *line; (line = text_next(&devices, "\n"));) {
		const char *rest = text_trim(line);
		char name[80];
		uint64_t major;

		block |= text_equal(rest, "Block devices:");
		/* MIG's capability files are closed even while no rule names one: the list must hold for later ones. */
		if (text_take_number(&rest, UINT32_MAX, &major) < 0 || *rest++ != ' ' || strpbrk(rest, " *?[") ||
		    closes_part_of(rules, block, major) || text_equal(rest, "nvidia-caps") ||
		    TEXT_FORMAT(name, "%s-%s", block ? "block" : "char", rest) < 0)
			continue;
		if (!strings_contain(ret, name) && strings_add(ret, name) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* `allowed` is NULL to leave devices alone, and empty to open them all. */
static int set_properties(uid_t uid, struct budget budget, const struct strings *allowed, struct deadline deadline,
			  struct error *error)
{
	CLEANUP(manager_end) struct manager_call call;
	char slice[32];

	(void)TEXT_FORMAT(slice, SLICE, uid);
	manager_begin(&call, "SetUnitProperties");
	manager_append(&call, "sb", slice, true);
	manager_open(&call, 'a', "(sv)");
	manager_append(&call, "(sv)(sv)", "CPUQuotaPerSecUSec", "t", budget.cpus, "MemoryMax", "t", budget.memory);
	if (allowed) {
		/* A list adds to the one that stands, and an empty one clears it. */
		manager_append(&call, "(sv)(sv)", "DevicePolicy", "s", allowed->count > 0 ? "strict" : "auto",
			       "DeviceAllow", "a(ss)", 0);
		manager_open(&call, 'r', "sv");
		manager_append(&call, "s", "DeviceAllow");
		manager_open(&call, 'v', "a(ss)");
		manager_open(&call, 'a', "(ss)");
		FOR_EACH(name, allowed)
			manager_append(&call, "(ss)", *name, "rwm");
		manager_close(&call, 3);
	}
	manager_close(&call, 1);
	return manager_send(&call, deadline, error);
}

int slice_limit(uid_t uid, struct budget budget, const struct rules *rules, struct deadline deadline,
		struct error *error)
{
	CLEANUP(strings_free) struct strings allowed = {0};
	CLEANUP(free_text) char *devices = NULL;

	int r = rules ? (int)file_read("/proc/devices", 1 << 20, &devices) : 0;
	if (r > 0)
		r = slice_allowed_devices(devices, rules, &allowed);
	if (r < 0)
		return error_system(error, r, "cannot read /proc/devices");
	return set_properties(uid, budget, rules ? &allowed : NULL, deadline, error);
}

int slice_release(uid_t uid, bool devices_too, struct deadline deadline, struct error *error)
{
	static const char *const names[] = {"CPUQuota", "MemoryMax", "DevicePolicy", "DeviceAllow"};
	char path[PATH_SIZE];

	int r = set_properties(uid, (struct budget){UINT64_MAX, UINT64_MAX}, devices_too ? &(struct strings){0} : NULL,
			       deadline, error);
	if (r < 0)
		return r;
	/* systemd keeps each property in a file. RevertUnitFiles would delete the site's own files too. */
	for (size_t i = 0; i < (devices_too ? LENGTH(names) : 2); i++)
		if (TEXT_FORMAT(path, PROPERTIES_DIR "/50-%s.conf", uid, names[i]) == 0)
			unlink(path);
	path_to_parent(path);
	rmdir(path);
	return 0;
}

int slice_start_scope(uid_t uid, pid_t pid, struct deadline deadline, struct error *error)
{
	CLEANUP(manager_end) struct manager_call call;
	char slice[32], scope[64];

	/* What a command leaves behind may keep a scope for longer than pids take to come round. */
	(void)TEXT_FORMAT(scope, "gpu-adopt-%d-%" PRId64 ".scope", pid, clock_microseconds());
	(void)TEXT_FORMAT(slice, SLICE, uid);
	manager_begin(&call, "StartTransientUnit");
	manager_append(&call, "ssa(sv)a(sa(sv))", scope, "fail", 3, "Slice", "s", slice, "CollectMode", "s",
		       "inactive-or-failed", "PIDs", "au", 2, (uint32_t)pid, (uint32_t)getpid(), 0);
	return manager_send(&call, deadline, error);
}

bool slice_has_drop_in(void)
{
	CLEANUP(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
	char **paths = NULL;
	bool found = false;

	/* Any instance will tell. This is user-runtime-dir@0.service. */
	if (sd_bus_open_system(&bus) >= 0)
		(void)sd_bus_get_property_strv(bus, "org.freedesktop.systemd1",
					       "/org/freedesktop/systemd1/unit/user_2druntime_2ddir_400_2eservice",
					       "org.freedesktop.systemd1.Unit", "DropInPaths", NULL, &paths);
	for (char **path = paths; path && *path; path++) {
		found |= text_equal(path_name(*path), "gpu-adopt.conf");
		free(*path);
	}
	free((void *)paths);
	return found;
}

bool slice_has_desktop(uid_t uid)
{
	CLEANUP(free_text) char *session = NULL, *type = NULL;

	/* logind gives a graphical session where there is one. */
	return sd_uid_get_display(uid, &session) >= 0 && sd_session_get_type(session, &type) >= 0 &&
	       (text_equal(type, "x11") || text_equal(type, "wayland"));
}
