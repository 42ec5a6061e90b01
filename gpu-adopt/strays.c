#include "strays.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"

static const struct device *find_gpu_file(const struct inventory *inventory, const struct device *numbers)
{
	FOR_EACH(gpu, &inventory->gpus) {
		const struct device *file = devices_find(&gpu->files, numbers);

		file = file ? file : devices_find(&gpu->followers, numbers);
		if (file && !device_is_control(file))
			return file;
	}
	return NULL;
}

static void list_open_gpu_files(pid_t pid, const struct inventory *inventory, struct devices *ret)
{
	char path[64];

	(void)TEXT_FORMAT(path, "/proc/%d/fd", pid);
	CLEANUP(close_dir) DIR *dir = opendir(path);
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		struct statx status;

		/* Without DONT_SYNC, a file on a dead NFS server would hang us. */
		if (statx(dirfd(dir), entry->d_name, AT_STATX_DONT_SYNC, STATX_TYPE, &status) < 0 ||
		    !S_ISCHR(status.stx_mode))
			continue;
		const struct device numbers = {.major = status.stx_rdev_major, .minor = status.stx_rdev_minor};
		const struct device *file = find_gpu_file(inventory, &numbers);
		if (file && !devices_contain(ret, file))
			(void)devices_add(ret, file);
	}
}

static void check_process(pid_t pid, const struct inventory *inventory, const struct census *census, json_object *rows)
{
	CLEANUP(devices_free) struct devices files = {0};
	CLEANUP(cgroups_free) struct cgroups cgroups = {0};
	const struct tenant *own = NULL;
	struct process process;
	struct error unused;
	char name[4 * sizeof(process.name)];
	uid_t owner;

	list_open_gpu_files(pid, inventory, &files);
	if (files.count == 0 || process_read(pid, &process) < 0 || process_owner(pid, &owner) < 0 ||
	    cgroups_of_process(pid, &cgroups, &unused) < 0)
		return;
	FOR_EACH(tenant, census)
		if (survey_contains(&tenant->survey.cgroups, &cgroups))
			own = tenant;

	FOR_EACH(file, &files) {
		/* Nothing can be held against a job whose GPUs are unknown. */
		if (own && (tenant_holds(own, file) || *own->failure.text))
			continue;
		json_object *row = json_append_object(rows);
		json_set_number(row, "pid", pid);
		json_set_text(row, "name", TEXT_ESCAPE(name, process.name));
		json_set_text(row, "user", user_name(owner));
		json_set_text(row, "job", own ? own->job->id : "");
		json_set_text(row, "file", file->path);
		json_object *owners = json_add_array(row, "owners");
		FOR_EACH(tenant, census)
			if (tenant_holds(tenant, file))
				json_object_array_add(owners, json_object_new_string(tenant->job->id));
	}
}

void strays_list(const struct inventory *inventory, const struct census *census, json_object *rows)
{
	CLEANUP(pids_free) struct pids pids = {0};

	if (inventory->schedules_gpus)
		(void)pids_of_all(&pids);
	FOR_EACH(pid, &pids)
		check_process(*pid, inventory, census, rows);
}
