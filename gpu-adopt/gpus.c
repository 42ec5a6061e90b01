/* gpu-adopt gpus: the node's GPUs. */
#include <getopt.h>

#include "base/cleanup.h"
#include "census.h"
#include "command.h"
#include "output.h"

static const char help[] =
	"Usage: gpu-adopt gpus [--json] [--root DIR] [--node NAME]\n"
	"\n"
	"Lists the node's GPUs with the scheduler's index, the device files and the UUID; for root, also\n"
	"the jobs that hold them. It opens no GPU. Exits with 1 if the indices cannot be told.\n"
	"\n"
	"  --json        print JSON\n"
	"  --root DIR    read the files of an image, and nothing live\n"
	"  --node NAME   the scheduler's name for the node\n"
	"\n"
	"Example: gpu-adopt gpus --root /srv/image --node gpu07\n";

static void set_paths(json_object *row, const char *key, const struct devices *devices)
{
	json_object *paths = json_add_array(row, key);

	FOR_EACH(device, devices)
		json_object_array_add(paths, json_object_new_string(device->path));
}

static void describe(const struct gpu *gpu, const struct census *census, json_object *row)
{
	static const char *const vendors[] = {
		[VENDOR_OTHER] = "", [VENDOR_NVIDIA] = "nvidia", [VENDOR_AMD] = "amd", [VENDOR_INTEL] = "intel"};

	json_object_object_add(row, "index", gpu->index < 0 ? NULL : json_object_new_int(gpu->index));
	set_paths(row, "files", &gpu->files);
	set_paths(row, "followers", &gpu->followers);
	json_set_text(row, "vendor", vendors[gpu->vendor]);
	json_set_text(row, "type", gpu->type);
	json_set_text(row, "model", gpu->model);
	json_set_text(row, "pci", gpu->pci);
	json_set_text(row, "uuid", gpu->uuid);
	json_set_flag(row, "mig", gpu->mig);

	json_object *holders = json_add_array(row, "jobs");
	FOR_EACH(tenant, census)
		FOR_EACH(theirs, &tenant->survey.inventory.gpus)
			if (theirs->held && gpu_is_part_of(gpu, theirs))
				json_object_array_add(holders, json_object_new_string(tenant->job->id));
}

static void print_tables(json_object *managed, json_object *unmanaged)
{
	static const struct column columns[] = {
		{"INDEX", "index"},    {"TYPE", "type"}, {"FILES", "files"},
		{"WITH", "followers"}, {"UUID", "uuid"}, {"JOBS", "jobs"},
	};

	if (json_object_array_length(managed) > 0)
		table_print(managed, columns, LENGTH(columns));
	else
		puts("No GPU is known to be handed out on this node.");
	if (json_object_array_length(unmanaged) > 0) {
		puts("\nNot known to be the scheduler's:");
		table_print(unmanaged, columns + 1, LENGTH(columns) - 2);
	}
}

int command_gpus(int argc, char *argv[])
{
	static const struct option options[] = {
		{"json", no_argument, NULL, 'j'},
		{"root", required_argument, NULL, 'r'},
		{"node", required_argument, NULL, 'n'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	CLEANUP(node_free) struct node node = {0};
	CLEANUP(inventory_free) struct inventory inventory = {0};
	CLEANUP(census_free) struct census census = {0};
	const char *root = "", *name = NULL;
	struct error error;
	bool json = false;

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
		if (option == 'j')
			json = true;
		else if (option == 'r')
			root = command_root(optarg);
		else if (option == 'n')
			name = optarg;
		else
			return command_help(option, help);
	}
	if (optind < argc || !root)
		return command_help('?', help);
	if (node_inventory(&node, root, name, &inventory, &error) < 0)
		return command_fail(&error);
	if (node.scheduler.name && !*root && !name && geteuid() == 0 &&
	    scheduler_find_jobs(&node.scheduler, ANY_USER, node_deadline(), &node.jobs, &error) == 0)
		(void)census_take(&node, &inventory, NULL, &census, &error);

	CLEANUP(json_free) json_object *report = json_object_new_object();
	json_object *managed = json_add_array(report, "gpus"), *unmanaged = json_add_array(report, "unmanaged");
	FOR_EACH(gpu, &inventory.gpus)
		describe(gpu, &census, json_append_object(gpu->managed ? managed : unmanaged));
	json_set_text(report, "scheduler", node.scheduler.name ? node.scheduler.name : "");
	json_set_text(report, "doubt", inventory.doubt.text);

	if (json)
		json_print(report);
	else
		print_tables(managed, unmanaged);
	return *inventory.doubt.text ? command_fail(&inventory.doubt) : EXIT_FINE;
}
