#include "login/fence.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "cgroup/filter.h"
#include "cgroup/probe.h"
#include "cgroup/tree.h"
#include "gpu/access.h"
#include "gpu/detect.h"
#include "login/account.h"
#include "login/record.h"
#include "systemd/manager.h"
#include "systemd/slice.h"

/* An empty file for each uid whose slice has our limits, so that those of the site's own making are never lifted. */
#define MARKS_DIR STATE_DIR "/fenced"
#define COMMAND_MILLISECONDS 60000
#define SETTLE_MILLISECONDS 5

static const char *mark_path(uid_t uid, char path[PATH_SIZE])
{
	(void)text_format(path, PATH_SIZE, MARKS_DIR "/%u", uid);
	return path;
}

static bool is_wanted(uid_t uid, const struct settings *settings)
{
	return uid != 0 && account_is_fenced(getpwuid(uid), settings);
}

/* At boot the scheduler's configuration and the GPUs' driver may both be yet to come. */
static int rules_closing_all(const struct settings *settings, struct rules *rules, struct strings *closed,
			     struct error *error)
{
	const struct scheduler_options options = settings_for_scheduler(settings, "");
	CLEANUP(inventory_free) struct inventory inventory = {0};
	struct scheduler scheduler;

	if (scheduler_open(&scheduler, &options, error) < 0 || scheduler_inventory(&scheduler, &inventory, error) < 0) {
		inventory_free(&inventory);
		(void)inventory_without_scheduler("", &inventory, error);
	}
	int r = gpus_rules_so_far(&inventory, rules, error);
	if (r == 0 && gpus_paths(&inventory, rules, false, closed) < 0)
		return error_system(error, ENOMEM, "cannot list the GPUs");
	return r;
}

static int put_up(uid_t uid, const struct cgroups *slice, const struct settings *settings, struct deadline deadline,
		  struct strings *closed, struct error *error)
{
	const struct cgroup *devices = cgroups_for(slice, "devices");
	CLEANUP(rules_free) struct rules rules = {0};
	char mark[PATH_SIZE];

	if (!devices)
		return error_set(error, ENOTSUP, "no devices cgroup is mounted");
	int r = rules_closing_all(settings, &rules, closed, error);
	if (r < 0)
		return r;
	/* Without its mark a fence stands all the same, so a full /run must not keep it from going up. */
	const bool is_new = !file_exists(mark_path(uid, mark));
	if (is_new && directory_make(MARKS_DIR, 0755) == 0)
		(void)file_replace(mark, 0644, "", 0);
	if (cgroup_is_v2(devices) && file_exists(devices->dir) && (r = filter_apply(devices, &rules, error)) < 0)
		return r;

	/* A limit below what is in use would kill. What runs already gets room to spare, until the slice next starts.
	 */
	struct budget budget = {settings->fence_cpus, settings->fence_memory};
	const uint64_t room = 2 * cgroups_memory_use(slice), standing = cgroups_memory_limit(slice);
	const uint64_t harmless = standing && standing < room ? standing : room;
	if (harmless > budget.memory)
		budget.memory = harmless;
	return slice_limit(uid, budget, cgroup_is_v2(devices) ? NULL : &rules, deadline, error);
}

static int lift(uid_t uid, const struct cgroups *slice, struct deadline deadline, struct error *error)
{
	const struct cgroup *devices = cgroups_for(slice, "devices");
	char mark[PATH_SIZE];

	int r = devices && cgroup_is_v2(devices) ? filter_remove(devices, error) : 0;
	if (r < 0 || !devices || !file_exists(mark_path(uid, mark)))
		return r;
	r = slice_release(uid, !cgroup_is_v2(devices), deadline, error);
	if (r == 0)
		unlink(mark);
	return r;
}

static int update(uid_t uid, const struct settings *settings, struct deadline deadline, struct strings *closed,
		  struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups slice = {0};
	char mark[PATH_SIZE];

	int r = slice_cgroups(uid, &slice, error);
	if (r < 0)
		return r;
	/* Two cron jobs in one minute would each replace the same filter. A full /run must not keep the fence down. */
	CLEANUP(close_fd) int lock = record_lock(mark_path(uid, mark), deadline, error);
	if (lock == -ETIMEDOUT)
		return lock;
	if (is_wanted(uid, settings))
		return put_up(uid, &slice, settings, deadline, closed, error);
	return lift(uid, &slice, deadline, error);
}

int fence_update_all(const struct settings *settings, struct error *error)
{
	CLEANUP(uids_free) struct uids uids = {0};
	char mark[PATH_SIZE];
	bool has_lifted = false;

	/* systemd reads a newly installed unit file only at a reload. */
	int r = settings->fence && settings->enforce && file_exists(SYSTEMD_MARK) && !slice_has_drop_in()
			? manager_reload(deadline_in(COMMAND_MILLISECONDS), error)
			: 0;
	if (r == 0)
		r = fence_users(&uids, error);
	FOR_EACH(uid, &uids) {
		CLEANUP(strings_free) struct strings closed = {0};
		const bool was_fenced = file_exists(mark_path(*uid, mark));

		if (r == 0)
			r = update(*uid, settings, deadline_in(COMMAND_MILLISECONDS), &closed, error);
		has_lifted |= was_fenced && !file_exists(mark);
	}
	return r == 0 && has_lifted ? manager_reload(deadline_in(COMMAND_MILLISECONDS), error) : r;
}

int fence_from_within(uid_t uid, const struct settings *settings, struct deadline deadline, struct error *error)
{
	CLEANUP(strings_free) struct strings closed = {0};
	int r = update(uid, settings, deadline, &closed, error);

	if (r < 0)
		return r;
	/* systemd answers first, and writes to the cgroups afterwards. */
	while ((r = probe_verify(&closed, error)) < 0 && deadline_pause(deadline, SETTLE_MILLISECONDS))
		continue;
	return r;
}

int fence_enter(uid_t uid, pid_t pid, struct deadline deadline, struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups slice = {0}, tracked = {0};
	int r = slice_cgroups(uid, &slice, error);

	if (r == 0 && cgroups_add(&tracked, slice_tracker(&slice)) < 0)
		return error_system(error, ENOMEM, "cannot find the user's slice");
	if (r < 0 || cgroups_verify(&tracked, pid, error) == 0)
		return r;
	r = slice_start_scope(uid, pid, deadline, error);
	if (r < 0)
		return r;
	while ((r = cgroups_verify(&tracked, pid, error)) < 0 && deadline_pause(deadline, SETTLE_MILLISECONDS))
		continue;
	return r;
}

static int add_uid(struct uids *uids, const char *digits)
{
	uint64_t number;

	if (text_take_number(&digits, UINT32_MAX, &number) < 0)
		return 0;
	FOR_EACH(uid, uids)
		if (*uid == number)
			return 0;
	uid_t *slot = LIST_ADD(uids);
	if (!slot)
		return -ENOMEM;
	*slot = (uid_t)number;
	return 0;
}

int fence_users(struct uids *ret, struct error *error)
{
	CLEANUP(strings_free) struct strings paths = {0};

	if (!file_exists(SYSTEMD_MARK))
		return 0;
	int r = slices_running(&paths, error);
	if (r < 0)
		return r;
	r = paths_matching(&paths, MARKS_DIR "/*");
	FOR_EACH(path, &paths) {
		const char *name = path_name(*path), *of_slice = text_after(name, "user-");

		if (r == 0)
			r = add_uid(ret, of_slice ? of_slice : name);
	}
	return r < 0 ? error_system(error, r, "cannot list the users' slices") : 0;
}

void uids_free(struct uids *uids)
{
	free(uids->items);
	*uids = (struct uids){0};
}

bool fence_is_missing(uid_t uid, const struct settings *settings)
{
	CLEANUP(cgroups_free) struct cgroups slice = {0};
	struct error unused;
	char allowed[4];

	if (!is_wanted(uid, settings) || slice_cgroups(uid, &slice, &unused) < 0 ||
	    !file_exists(slice_tracker(&slice)->dir))
		return false;
	const struct cgroup *devices = cgroups_for(&slice, "devices");
	if (!devices || cgroup_is_v2(devices))
		return !devices || !filter_is_on(devices);
	/* A v1 cgroup that allows all by default lists "a *:* rwm". */
	return attribute_read(devices->dir, "devices.list", allowed, sizeof(allowed)) < 0 || *allowed == 'a';
}
