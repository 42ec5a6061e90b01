#include "doctor/slurm_view.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "slurm/config.h"

#define HOOK HELPER_DIR "/slurm-hook"
#define EVERYWHERE "Make the same change on every host of the cluster, then restart slurmctld and slurmd."

static const char *const names[KEY_COUNT] = {
	[KEY_PROLOG_FLAGS] = "PrologFlags",   [KEY_PROCTRACK_TYPE] = "ProctrackType",
	[KEY_TASK_PLUGIN] = "TaskPlugin",     [KEY_GRES_TYPES] = "GresTypes",
	[KEY_PLUGIN_DIR] = "PluginDir",       [KEY_PROLOG] = "Prolog",
	[KEY_TASK_PROLOG] = "TaskProlog",     [KEY_EPILOG] = "Epilog",
	[KEY_NODE_NAME] = "NodeName",         [KEY_CONSTRAIN_DEVICES] = "ConstrainDevices",
	[KEY_CGROUP_PLUGIN] = "CgroupPlugin",
};

bool slurm_view_runs_hook(const struct slurm_view *view, enum slurm_key key)
{
	CLEANUP(strings_free) struct strings scripts = {0};
	const char *value = view->values[key].text;

	if (text_equal(path_name(value), "slurm-hook"))
		return true;
	if (*value)
		(void)paths_matching(&scripts, "%s%s", view->doctor->options.root, value);
	FOR_EACH(script, &scripts)
		if (site_script_runs_hook(*script))
			return true;
	return false;
}

struct reading {
	struct config_reader reader;
	struct slurm_view *view;
};

static int note_line(const struct config_line *line, void *context, struct error *error)
{
	const struct reading *reading = context;
	const struct config_reader *reader = &reading->reader;
	struct slurm_view *view = reading->view;

	for (enum slurm_key key = 0; key < KEY_COUNT; key++) {
		const char *text = config_value(line, names[key]);
		struct slurm_value *value = &view->values[key];

		if (!text || (key == KEY_PROLOG && slurm_view_runs_hook(view, key)) ||
		    (key == KEY_NODE_NAME &&
		     config_node_position(line, "NodeName", view->doctor->scheduler.node, error) < 0))
			continue;
		(void)TEXT_COPY(value->text, text);
		(void)TEXT_COPY(value->file, reader->file);
		value->lines = (struct pam_span){reader->first, reader->last};
	}
	return 0;
}

int slurm_view_read(struct slurm_view *view, struct error *error)
{
	const struct scheduler *scheduler = &view->doctor->scheduler;
	struct reading reading = {
		{scheduler->options.root, scheduler->config, .handle = note_line, .context = &reading}, view};
	struct error later;

	for (enum slurm_key key = 0; key < KEY_COUNT; key++) {
		char *file = view->values[key].file;

		(void)doctor_path(view->doctor, file, scheduler->config);
		if (key >= KEY_CONSTRAIN_DEVICES) {
			path_to_parent(file);
			(void)text_append(file, PATH_SIZE, "/cgroup.conf");
		}
	}
	int r = config_read(&reading.reader, scheduler->config, error);
	int beside = config_read_beside(&reading.reader, "cgroup.conf", r < 0 ? &later : error);

	(void)site_read(scheduler, &view->site, &later);
	view->hook_is_complete =
		slurm_view_runs_hook(view, KEY_PROLOG) &&
		(view->doctor->settings.has_task_prolog || slurm_view_runs_hook(view, KEY_TASK_PROLOG));
	return r < 0 ? r : beside;
}

void slurm_view_free(struct slurm_view *view)
{
	inventory_free(&view->inventory);
}

static void advise_once(struct finding *finding, const char *advice)
{
	if (!strstr(finding->advice, advice))
		finding_advise(finding, "%s", advice);
}

void fix_by_configuring(const struct slurm_view *view, struct finding *finding, enum slurm_key key, const char *value)
{
	const struct slurm_value *old = &view->values[key];
	char file[PATH_SIZE], lines[32];

	if (!*finding->file)
		finding_at(finding, old->file, old->lines.first);
	(void)TEXT_COPY(file, old->file);
	if (strstr(file, "/run/slurm/conf/")) {
		(void)TEXT_FORMAT(file, "%s/etc/slurm/%s", view->doctor->options.root, path_name(old->file));
		advise_once(finding, "slurmd fetched this file. Run the fix on the controller, then restart slurmctld "
				     "and slurmd.");
	} else {
		advise_once(finding, EVERYWHERE);
	}

	(void)TEXT_FORMAT(lines, old->lines.first == old->lines.last ? "%u" : "%u,%u", old->lines.first,
			  old->lines.last);
	if (old->lines.first)
		fix_with_sed(finding, file, "%ss|(%s\\s*=\\s*)[^#[:space:]]*|\\1%s|I", lines, names[key], value);
	else
		fix_by_appending(finding, file, "%s=%s", names[key], value);
}

static void add_hook(const struct slurm_view *view, struct finding *finding, enum slurm_key key)
{
	const struct slurm_value *value = &view->values[key];
	CLEANUP(free_text) char *text = NULL;
	char script[PATH_SIZE];

	if (!*value->text || !doctor_find(view->doctor, (const char *[]){value->text, NULL}, script)) {
		fix_by_configuring(view, finding, key, HOOK);
		return;
	}
	if (!*finding->file)
		finding_at(finding, value->file, value->lines.first);
	char *rest = file_read(script, 1 << 20, &text) > 0 ? text : NULL;
	const char *first = strsep(&rest, "\n");
	if (first && text_after(first, "#!") && strstr(first, "sh") && !strstr(first, "csh")) {
		fix_with_sed(finding, script, "1a " HOOK " || exit");
	} else {
		finding_advise(finding, "Have %s run " HOOK ", and fail if that does.", script);
		fix_run(finding, "${EDITOR:-vi} +1 %s", QUOTED(script));
	}
}

void fix_by_hooking(const struct slurm_view *view, struct finding *finding)
{
	if (!slurm_view_runs_hook(view, KEY_PROLOG))
		add_hook(view, finding, KEY_PROLOG);
	if (!slurm_view_runs_hook(view, KEY_TASK_PROLOG) && !view->doctor->settings.has_task_prolog)
		add_hook(view, finding, KEY_TASK_PROLOG);
}
