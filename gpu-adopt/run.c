/* gpu-adopt run: a command under a job's device limits, with no job. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "census.h"
#include "cgroup/probe.h"
#include "command.h"
#include "gpu/access.h"
#include "gpu/detect.h"
#include "trial.h"

static const char help[] = "Usage: gpu-adopt run (--gpus LIST | --like JOB) [--user NAME] [--explain] -- COMMAND...\n"
			   "\n"
			   "Runs a command to which only some GPUs open, and passes on its exit status and signals.\n"
			   "\n"
			   "  --gpus LIST   indices as `gpu-adopt gpus` shows them, such as 0,2-3; or none\n"
			   "  --like JOB    the device limits of a job on this node\n"
			   "  --user NAME   run as that user\n"
			   "  --explain     run nothing; print the shell commands that do the same on cgroup v1\n"
			   "\n"
			   "Example: gpu-adopt run --like 4711 --user alice -- eglinfo\n";

static int plan_for_held(const struct inventory *inventory, struct trial *trial, struct error *error)
{
	int r = gpus_rules(inventory, &trial->rules, error);

	if (r == 0 && (gpus_paths(inventory, &trial->rules, false, &trial->closed) < 0 ||
		       gpus_variables(inventory, &trial->variables) < 0))
		return error_system(error, ENOMEM, "cannot list the GPUs");
	return r;
}

static int plan_for_gpus(const char *list, struct trial *trial, struct error *error)
{
	CLEANUP(node_free) struct node node = {0};
	CLEANUP(inventory_free) struct inventory inventory = {0};

	int r = node_inventory(&node, "", NULL, &inventory, error);
	if (r == 0 && !inventory.schedules_gpus) {
		inventory_free(&inventory);
		r = inventory_without_scheduler("", &inventory, error);
	}
	if (r == 0 && inventory.gpus.count == 0)
		return error_set(error, ENODEV, "this node has no GPU");
	if (r == 0)
		r = inventory_hold(&inventory, text_equal(list, "none") ? "" : list, error);
	return r < 0 ? r : plan_for_held(&inventory, trial, error);
}

/* Closes just what the scheduler's filter closes, its other resources too, so that a fault shows as it does in the job.
 */
static int plan_as_probed(const struct tenant *tenant, struct trial *trial, struct error *error)
{
	const struct inventory *inventory = &tenant->survey.inventory;
	CLEANUP(strings_free) struct strings paths = {0};

	int r = gpus_all_paths(inventory, &paths);
	FOR_EACH(other, &inventory->spared)
		if (r == 0)
			r = strings_add(&paths, other->path);
	if (r < 0 || gpus_variables(inventory, &trial->variables) < 0)
		return error_system(error, ENOMEM, "cannot list the GPUs");

	r = probe_cgroup(tenant_devices_cgroup(tenant), &paths, node_deadline(), &trial->closed, error);
	FOR_EACH(path, &trial->closed) {
		struct device file;

		if (device_from_path("", *path, &file) < 0 ||
		    rules_add(&trial->rules, (struct rule){file.block, file.major, file.minor, file.minor, false}) < 0)
			return error_system(error, ENOMEM, "cannot make the device rules");
	}
	return r;
}

static int plan_like_job(const char *id, struct trial *trial, struct error *error)
{
	CLEANUP(node_free) struct node node = {0};
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(census_free) struct census census = {0};

	int r = node_open_with_jobs(&node, ANY_USER, error);
	if (r == 0)
		r = scheduler_inventory(&node.scheduler, &inventory, error);
	if (r == 0)
		r = census_take(&node, &inventory, id, &census, error);
	if (r < 0 || census.count == 0)
		return r;

	const struct tenant *tenant = &census.items[0];
	if (*tenant->failure.text)
		return error_set(error, ENODATA, "the GPUs of job %s are unknown: %s", id, tenant->failure.text);
	if (!tenant->survey.inventory.schedules_gpus)
		return error_set(error, ENODEV, "the scheduler manages no GPU here, so job %s has no limit on them",
				 id);
	return tenant->survey.filtered ? plan_as_probed(tenant, trial, error)
				       : plan_for_held(&tenant->survey.inventory, trial, error);
}

/* Ends as the command ended, so that a calling shell sees the same. */
static int pass_on(int status)
{
	sigset_t fatal;

	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	(void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	(void)signal(WTERMSIG(status), SIG_DFL);
	(void)raise(WTERMSIG(status));
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	return EXIT_FAULT;
}

static int find_account(const char *name, struct trial *trial, struct error *error)
{
	trial->account = getpwnam(name);
	return trial->account ? 0 : error_set(error, ENOENT, "there is no user %s", name);
}

int command_run(int argc, char *argv[])
{
	static const struct option options[] = {
		{"gpus", required_argument, NULL, 'g'}, {"like", required_argument, NULL, 'l'},
		{"user", required_argument, NULL, 'u'}, {"explain", no_argument, NULL, 'e'},
		{"help", no_argument, NULL, 'h'},       {0},
	};
	CLEANUP(trial_free) struct trial trial = {0};
	const char *gpus = NULL, *like = NULL, *user = NULL;
	struct error error;
	bool explain = false;

	for (int option; (option = getopt_long(argc, argv, "+h", options, NULL)) != -1;) {
		if (option == 'g')
			gpus = optarg;
		else if (option == 'l')
			like = optarg;
		else if (option == 'u')
			user = optarg;
		else if (option == 'e')
			explain = true;
		else
			return command_help(option, help);
	}
	if (!gpus == !like || (optind == argc && !explain))
		return command_help('?', help);
	static char shell[] = "bash", *just_a_shell[] = {shell, NULL};
	trial.command = optind < argc ? argv + optind : just_a_shell;

	int r = explain && gpus ? 0 : node_require_root(&error);
	if (r == 0)
		r = gpus ? plan_for_gpus(gpus, &trial, &error) : plan_like_job(like, &trial, &error);
	if (r == 0 && user)
		r = find_account(user, &trial, &error);
	if (r == 0 && explain) {
		trial_explain(&trial);
		return EXIT_FINE;
	}
	if (r == 0)
		r = trial_run(&trial, &error);
	return r < 0 ? command_fail(&error) : pass_on(r);
}
