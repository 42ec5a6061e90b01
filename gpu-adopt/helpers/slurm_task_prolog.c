/* As the user, just before each task: sees that it is behind the filter, and numbers its GPUs as they appear there. */
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "cgroup/probe.h"
#include "slurm_hook.h"

/* The task is our parent, or the parent of the site's script that runs us. Above it is root's slurmstepd. */
static int move_task(const struct cgroup *cgroup, struct error *error)
{
	struct process process = {.parent = getpid()};
	uid_t owner;
	int r = 0;

	while (r == 0 && process_owner(process.parent, &owner) == 0 && owner == getuid()) {
		pid_t child = process.pid;

		if (process_read(process.parent, &process) < 0)
			return error_set(error, ESRCH, "cannot find the task");
		r = cgroup_move(cgroup, process.pid, error);
		/* Until its exec the task still has slurmstepd's name. This ends the climb for a job of root's. */
		if (child && text_after(process.name, "slurmstepd"))
			break;
	}
	return r;
}

/* Slurm's numbers for the job's GPUs that open here. Their places in this list are their numbers for the task. */
static int list_visible(const struct record *record, struct strings *ret)
{
	FOR_EACH(note, &record->hook_notes) {
		char *path = text_after(*note, NOTE_HELD) ? *note + strlen(NOTE_HELD) : NULL;
		const char *number = strsep(&path, " ");

		if (path && !probe_is_denied(path) && strings_add(ret, number) < 0)
			return -ENOMEM;
	}
	return 0;
}

static size_t count_items(const char *list)
{
	size_t count = 1;

	for (; *list; list++)
		count += *list == ',';
	return count;
}

/* Fails on anything but numbers of visible GPUs. UUIDs are right as they are. */
static int renumber(const char *list, const struct strings *visible, char *buffer, size_t size)
{
	CLEANUP(free_text) char *copy = strdup(list);

	buffer[0] = '\0';
	for (char *rest = copy, *number; (number = text_next(&rest, ","));) {
		size_t place = 0;

		while (place < visible->count && !text_equal(visible->items[place], number))
			place++;
		if (place == visible->count || text_append(buffer, size, "%s%zu", *buffer ? "," : "", place) < 0)
			return -ENOENT;
	}
	return *buffer ? 0 : -ENOENT;
}

static void correct(const char *name, const struct strings *visible, bool renumbered)
{
	const char *value = getenv(name), *by_node = value;
	char corrected[4096];

	if (!value || value[strspn(value, "0123456789,")])
		return;
	/* Slurm counts on its own filter to leave the task just these. If more open, that filter has failed to load. */
	if (renumbered) {
		by_node = getenv("SLURM_STEP_GPUS");
		if (count_items(value) == visible->count || !by_node || count_items(by_node) != count_items(value))
			return;
	}
	if (renumber(by_node, visible, corrected, sizeof(corrected)) == 0 && !text_equal(corrected, value))
		printf("export %s=%s\n", name, corrected);
}

/* By the task's cgroup: in a heterogeneous job, SLURM_JOB_ID names the first part whichever this is. */
static int read_own_record(struct record *ret, struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups current = {0};
	CLEANUP(strings_free) struct strings ids = {0};
	char id[sizeof(ret->job.id)];

	int r = cgroups_of_process(0, &current, error);
	const struct cgroup *own = cgroups_for(&current, "freezer");
	if (r < 0 || !own)
		return r < 0 ? r : -ENOENT;

	const char *name = strstr(own->path, "/job_");
	if (name) {
		name += strlen("/job_");
		(void)TEXT_FORMAT(id, "%.*s", (int)strcspn(name, "/"), name);
		r = record_read(id, ret);
		return r < 0 ? error_system(error, r, "cannot read the record of job %s", id) : 0;
	}
	/* From 26.05 the name does not tell. */
	if (records_list(&ids) < 0)
		return error_system(error, ENOMEM, "cannot list the jobs");
	FOR_EACH(other, &ids) {
		(void)record_read(*other, ret);
		FOR_EACH(made, &ret->hook_made)
			if (path_is_within(own->path, made->path))
				return 0;
	}
	return -ENOENT;
}

int run_task_prolog(struct error *error)
{
	static const char *const variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
						"ZE_AFFINITY_MASK"};
	CLEANUP(record_free) struct record record = {0};
	CLEANUP(strings_free) struct strings closed = {0}, visible = {0};

	/* The Prolog has left this job as Slurm made it. */
	int r = read_own_record(&record, error);
	if (r == -ENOENT || (r == 0 && !record.from_hook))
		return 0;
	if (r < 0)
		return r;

	FOR_EACH(cgroup, &record.hook_made)
		if (cgroup->ours && move_task(cgroup, error) < 0)
			return -EPERM;
	FOR_EACH(note, &record.hook_notes)
		if (r == 0 && text_after(*note, NOTE_CLOSED))
			r = strings_add(&closed, text_after(*note, NOTE_CLOSED));
	if (r < 0 || list_visible(&record, &visible) < 0)
		return error_system(error, ENOMEM, "cannot list the job's GPUs");
	r = probe_verify(&closed, error);

	for (size_t i = 0; r == 0 && i < LENGTH(variables); i++)
		correct(variables[i], &visible, strings_contain(&record.hook_notes, NOTE_RENUMBERED));
	return r;
}
