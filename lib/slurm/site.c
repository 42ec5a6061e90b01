#include "slurm/site.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "slurm/config.h"

#define SCRIPT_MAX (1 << 20)

struct reading {
	struct site *site;
	bool task_cgroup, constrain_devices;
};

bool site_is_yes(const char *value)
{
	return text_equal_nocase(value, "yes") || text_equal_nocase(value, "true") || text_equal_nocase(value, "up") ||
	       text_equal(value, "1");
}

static void note_prolog_flags(const char *flags, struct site *site)
{
	site->runs_in_job = strcasestr(flags, "RunInJob");
	site->contains = site->runs_in_job || strcasestr(flags, "Contain") || strcasestr(flags, "X11");
}

static int note_line(const struct config_line *line, void *context, struct error *error)
{
	struct reading *reading = context;

	(void)error;
	FOR_EACH(pair, line) {
		const char *value = pair->value;

		if (text_equal_nocase(pair->key, "PrologFlags"))
			note_prolog_flags(value, reading->site);
		else if (text_equal_nocase(pair->key, "TaskPlugin"))
			reading->task_cgroup = strcasestr(value, "cgroup");
		else if (text_equal_nocase(pair->key, "TaskProlog"))
			(void)TEXT_COPY(reading->site->task_prolog, value);
		else if (text_equal_nocase(pair->key, "ConstrainDevices"))
			reading->constrain_devices = site_is_yes(value);
	}
	return 0;
}

int site_read(const struct scheduler *scheduler, struct site *ret, struct error *error)
{
	struct reading reading = {.site = ret};
	struct config_reader reader = {scheduler->options.root, scheduler->config, .handle = note_line,
				       .context = &reading};

	*ret = (struct site){0};
	int r = config_read(&reader, scheduler->config, error);
	/* slurmd would not have started with a malformed line, so such a line is not in force. */
	if (r == 0 || r == -EBADMSG)
		r = config_read_beside(&reader, "cgroup.conf", error);
	ret->constrains_devices = reading.task_cgroup && reading.constrain_devices;
	return r == -EBADMSG ? 0 : r;
}

bool site_script_runs_hook(const char *path)
{
	CLEANUP(free_text) char *real = realpath(path, NULL), *script = NULL;

	if (!real)
		return false;
	if (text_equal(path_name(path), "slurm-hook") || text_equal(path_name(real), "slurm-hook"))
		return true;
	if (file_read(path, SCRIPT_MAX, &script) < 0)
		return false;
	for (char *rest = script, *line; (line = text_next(&rest, "\n"));)
		if (*text_trim(line) != '#' && strstr(line, "slurm-hook"))
			return true;
	return false;
}

bool site_runs_our_task_prolog(const struct site *site)
{
	CLEANUP(free_text) char *theirs = realpath(site->task_prolog, NULL), *ours = realpath("/proc/self/exe", NULL);

	return (theirs && ours && text_equal(theirs, ours)) || site_script_runs_hook(site->task_prolog);
}

int site_jobs_cgroup(const struct scheduler *scheduler, struct cgroup *ret, struct error *error)
{
	CLEANUP(cgroups_free) struct cgroups of_slurmd = {0};
	char of_node[sizeof(scheduler->node) + 1];

	int r = cgroups_of_process(scheduler->daemon, &of_slurmd, error);
	if (r < 0)
		return r;
	const struct cgroup *v2 = cgroups_find(&of_slurmd, "");
	if (!v2)
		return error_set(error, ENOENT, "no cgroup hierarchy can filter devices");

	/* It is in a slice at the top of the host's tree or of a container's, and so below one of slurmd's ancestors.
	 */
	(void)TEXT_FORMAT(of_node, "%s_", scheduler->node);
	for (*ret = *v2; r == 0;) {
		CLEANUP(strings_free) struct strings found = {0};
		char path[PATH_SIZE];

		(void)TEXT_COPY(path, text_equal(ret->path, "/") ? "" : ret->path);
		(void)paths_matching(&found, "%s/*/%sslurmstepd.scope", ret->dir, of_node);
		if (found.count == 0)
			(void)paths_matching(&found, "%s/*/slurmstepd.scope", ret->dir);
		if (found.count == 1 && cgroup_at(ret, ret, "%s%s", path, found.items[0] + strlen(ret->dir)) == 0)
			return 0;
		if (found.count > 0 || !*path)
			break;
		path_to_parent(path);
		r = cgroup_at(ret, ret, "%s", path);
	}
	return error_set(error, ENOENT, "cannot tell which slurmstepd.scope holds the cgroups of the jobs");
}
