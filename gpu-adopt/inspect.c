/* gpu-adopt inspect: jobs, their limits and logins, and the devices that really open. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>

#include "base/cleanup.h"
#include "cgroup/probe.h"
#include "cgroup/tree.h"
#include "command.h"
#include "gpu/access.h"
#include "strays.h"

static const char help[] =
	"Usage: gpu-adopt inspect [JOB] [--json]\n"
	"       gpu-adopt inspect --pid PID [--json]\n"
	"\n"
	"Shows each job's owner, limits and logins, who enforces its device limits, and the GPU files that\n"
	"really open; then the processes that hold a GPU outside its job. For one job it adds the cgroups.\n"
	"\n"
	"  --pid PID  show the same of one process; this needs no scheduler\n"
	"  --json     print JSON\n"
	"\n"
	"Example: gpu-adopt inspect --pid $(pgrep -n python)\n";

static void list_undenied(json_object *opens, const struct strings *paths, const struct strings *denied)
{
	FOR_EACH(path, paths)
		if (!strings_contain(denied, *path) && file_exists(*path))
			json_object_array_add(opens, json_object_new_string(*path));
}

/* Sets `key` to the files that open in the cgroup. devices.list cannot tell: it hides a v1 cgroup's denials. */
static int set_opens(json_object *row, const char *key, const struct cgroup *cgroup, const struct strings *paths,
		     struct error *error)
{
	CLEANUP(strings_free) struct strings denied = {0};

	if (!cgroup)
		return error_set(error, ENOENT, "no cgroup hierarchy filters devices");
	int r = probe_cgroup(cgroup, paths, node_deadline(), &denied, error);
	if (r == 0)
		list_undenied(json_add_array(row, key), paths, &denied);
	return r;
}

static int list_gpu_files(const struct inventory *inventory, struct strings *ret, struct error *error)
{
	return gpus_all_paths(inventory, ret) < 0 ? error_system(error, ENOMEM, "cannot list the GPUs") : 0;
}

static void set_cgroups(json_object *row, const struct cgroups *cgroups)
{
	json_object *dirs = json_add_array(row, "cgroups");
	uint64_t memory = cgroups_memory_limit(cgroups);
	char text[4096];

	FOR_EACH(cgroup, cgroups)
		json_object_array_add(dirs, json_object_new_string(TEXT_ESCAPE(text, cgroup->dir)));
	cgroups_cpus(cgroups, text, sizeof(text));
	if (!*text && cgroups_cpu_quota(cgroups) > 0)
		(void)TEXT_FORMAT(text, "%" PRIu64 "%%", cgroups_cpu_quota(cgroups));
	json_set_text(row, "cpus", text);
	json_object_object_add(row, "memory_mib", memory ? json_object_new_int64((int64_t)(memory >> 20)) : NULL);
}

static void set_logins(json_object *row, const struct tenant *tenant, const struct strings *files)
{
	const struct cgroup *logins = cgroups_for(&tenant->survey.cgroups.logins, "freezer");
	CLEANUP(pids_free) struct pids pids = {0};
	CLEANUP(cgroups_free) struct cgroups of_login = {0};
	json_object *sessions = json_add_array(row, "logins");
	struct error unused;

	if (logins)
		(void)cgroup_processes(logins, &pids);
	FOR_EACH(pid, &pids) {
		if (ssh_login_owner(*pid) != tenant->job->uid)
			continue;
		json_object_array_add(sessions, json_object_new_int(*pid));
		if (of_login.count == 0)
			(void)cgroups_of_process(*pid, &of_login, &unused);
	}
	json_set_text(row, "login_enforcer", tenant->record.enforcer);
	if (of_login.count == 0 || tenant->job->state != JOB_RUNNING ||
	    set_opens(row, "login_opens", cgroups_for(&of_login, "devices"), files, &unused) < 0)
		json_set_text(row, "login_opens", "");
}

static void describe_job(const struct node *node, const struct tenant *tenant, const struct strings *files,
			 json_object *row)
{
	struct error failure = tenant->failure;
	const bool is_hooked = tenant->record.hook_made.count > 0 || tenant->survey.cgroups.processes.count > 0;
	const char *enforcer = tenant->survey.filtered ? node->scheduler.name : is_hooked ? "gpu-adopt" : "none";

	json_set_text(row, "id", tenant->job->id);
	json_set_text(row, "user", user_name(tenant->job->uid));
	json_set_text(row, "state", job_state_name(tenant->job->state));
	set_cgroups(row, &tenant->survey.cgroups.job);
	json_object *held = json_add_array(row, "gpus");
	FOR_EACH(gpu, &tenant->survey.inventory.gpus)
		if (gpu->held && gpu->index >= 0)
			json_object_array_add(held, json_object_new_int(gpu->index));

	json_set_text(row, "enforcer", job_has_begun(tenant->job) ? enforcer : "");
	const struct cgroup *devices = tenant_devices_cgroup(tenant);
	if (tenant->survey.probed && devices == survey_probing_place(&tenant->survey.cgroups))
		list_undenied(json_add_array(row, "opens"), files, &tenant->survey.denied);
	else if (!job_has_begun(tenant->job) || set_opens(row, "opens", devices, files, &failure) < 0)
		json_set_text(row, "opens", "");
	set_logins(row, tenant, files);
	json_set_text(row, "problem", failure.text);
}

static const struct column job_fields[] = {
	{"JOB", "id"},
	{"USER", "user"},
	{"STATE", "state"},
	{"CPUS", "cpus"},
	{"MIB", "memory_mib"},
	{"LOGINS", "logins"},
	{"GPUS", "gpus"},
	{"ENFORCER", "enforcer"},
	{"OPENS", "opens"},
	/* These are too wide for the table. */
	{"LOGIN-ENFORCER", "login_enforcer"},
	{"LOGIN-OPENS", "login_opens"},
	{"CGROUPS", "cgroups"},
	{"PROBLEM", "problem"},
};
#define WIDE_JOB_FIELDS 4

static void print_jobs(json_object *jobs, json_object *strays, bool in_detail)
{
	static const struct column stray_fields[] = {
		{"PID", "pid"},   {"USER", "user"},     {"IN-JOB", "job"},
		{"FILE", "file"}, {"OF-JOB", "owners"}, {"NAME", "name"},
	};

	if (in_detail)
		fields_print(json_object_array_get_idx(jobs, 0), job_fields, LENGTH(job_fields));
	else
		table_print(jobs, job_fields, LENGTH(job_fields) - WIDE_JOB_FIELDS);
	for (size_t i = 0; !in_detail && i < json_object_array_length(jobs); i++) {
		json_object *job = json_object_array_get_idx(jobs, i),
			    *problem = json_object_object_get(job, "problem");

		if (problem)
			printf("The GPUs of job %s are unknown: %s\n",
			       json_object_get_string(json_object_object_get(job, "id")),
			       json_object_get_string(problem));
	}
	if (json_object_array_length(strays) > 0) {
		puts("\nProcesses that hold a GPU outside the job that owns it:");
		table_print(strays, stray_fields, LENGTH(stray_fields));
	}
}

static int inspect_jobs(const char *only_id, bool json, struct error *error)
{
	CLEANUP(node_free) struct node node = {0};
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(census_free) struct census census = {0};
	CLEANUP(strings_free) struct strings files = {0};

	int r = node_open_with_jobs(&node, ANY_USER, error);
	if (r == 0)
		r = scheduler_inventory(&node.scheduler, &inventory, error);
	if (r == 0)
		r = list_gpu_files(&inventory, &files, error);
	if (r == 0)
		r = census_take(&node, &inventory, only_id, &census, error);
	if (r < 0)
		return r;

	CLEANUP(json_free) json_object *report = json_object_new_object();
	json_set_text(report, "node", node.scheduler.node);
	json_object *jobs = json_add_array(report, "jobs"), *strays = json_add_array(report, "strays");
	FOR_EACH(tenant, &census)
		describe_job(&node, tenant, &files, json_append_object(jobs));
	if (!only_id)
		strays_list(&inventory, &census, strays);

	if (json)
		json_print(report);
	else
		print_jobs(jobs, strays, only_id);
	return 0;
}

static int inspect_process(pid_t pid, bool json, struct error *error)
{
	static const struct column fields[] = {
		{"PID", "pid"},        {"USER", "user"},   {"JOB", "job"},         {"CPUS", "cpus"},
		{"MIB", "memory_mib"}, {"OPENS", "opens"}, {"CGROUPS", "cgroups"},
	};
	CLEANUP(node_free) struct node node = {0};
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(cgroups_free) struct cgroups cgroups = {0};
	CLEANUP(strings_free) struct strings files = {0};
	uid_t owner;

	if (process_owner(pid, &owner) < 0)
		return error_set(error, ESRCH, "there is no process %d", pid);
	int r = cgroups_of_process(pid, &cgroups, error);
	if (r == 0)
		r = node_inventory(&node, "", NULL, &inventory, error);
	if (r == 0)
		r = list_gpu_files(&inventory, &files, error);
	if (r < 0)
		return r;
	const struct cgroup *devices = cgroups_for(&cgroups, "devices");
	if (devices && cgroup_is_v2(devices) && cgroups_frozen(&cgroups))
		return error_set(error, EBUSY, "process %d is frozen, as a probe in its cgroup would be", pid);
	if (node.scheduler.name)
		(void)scheduler_find_jobs(&node.scheduler, owner, node_deadline(), &node.jobs, error);
	const struct job *job = survey_job_of(&node.scheduler, &node.jobs, pid);

	CLEANUP(json_free) json_object *report = json_object_new_object();
	json_set_number(report, "pid", pid);
	json_set_text(report, "user", user_name(owner));
	json_set_text(report, "job", job ? job->id : "");
	set_cgroups(report, &cgroups);
	r = set_opens(report, "opens", devices, &files, error);
	if (r == 0 && json)
		json_print(report);
	else if (r == 0)
		fields_print(report, fields, LENGTH(fields));
	return r;
}

int command_inspect(int argc, char *argv[])
{
	static const struct option options[] = {
		{"json", no_argument, NULL, 'j'},
		{"pid", required_argument, NULL, 'p'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct error error;
	uint64_t pid = 0;
	bool json = false;

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
		if (option == 'j')
			json = true;
		else if (option != 'p' || text_to_number(optarg, INT_MAX, &pid) < 0 || pid == 0)
			return command_help(option, help);
	}
	if (argc - optind > (pid ? 0 : 1))
		return command_help('?', help);

	int r = node_require_root(&error);
	if (r == 0)
		r = pid ? inspect_process((pid_t)pid, json, &error) : inspect_jobs(argv[optind], json, &error);
	return r < 0 ? command_fail(&error) : EXIT_FINE;
}
