/* gpu-adopt status: which job am I in, and what else have I here? */
#include <getopt.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "cgroup/tree.h"
#include "command.h"
#include "login/choice.h"
#include "login/survey.h"
#include "naming.h"
#include "servers.h"

/* For all that is asked of the controller. Without its answer, the names and the time left are missing. */
#define CONTROLLER_MILLISECONDS 3000
#define DAY 86400

static const char help[] = "Usage: gpu-adopt status [--json]\n\n"
			   "Says which job this shell is in. Lists your jobs on this node with their GPUs, memory,\n"
			   "OOM kills and time left, and the job that holds each of your IDE and tmux servers.\n\n"
			   "  --json  Print JSON\n\n"
			   "Example:\n"
			   "  ssh gpu07 gpu-adopt status\n";

static void describe_listing(const struct listing *listing, json_object *row)
{
	const int64_t now = time(NULL), left = listing && listing->ends > now ? listing->ends - now : 0;
	char text[48] = "";

	json_set_text(row, "name", listing ? listing->name : "");
	if (!listing || !listing->ends) {
		json_set_text(row, "seconds_left", "");
		json_set_text(row, "time_left", listing && listing->state == JOB_RUNNING ? "no limit" : "");
		return;
	}
	if (left >= DAY)
		(void)TEXT_FORMAT(text, "%" PRId64 "d ", left / DAY);
	(void)TEXT_APPEND(text, "%d:%02d:%02d", (int)(left % DAY / 3600), (int)(left / 60 % 60), (int)(left % 60));
	json_set_number(row, "seconds_left", left);
	json_set_text(row, "time_left", text);
}

static void describe_memory(const struct cgroups *cgroups, json_object *row)
{
	const uint64_t use = cgroups_memory_use(cgroups);
	char text[32];

	/* Where the scheduler does not limit memory, nothing counts it. */
	if (use == 0) {
		json_set_text(row, "memory_bytes", "");
		json_set_text(row, "memory", "");
		json_set_text(row, "oom_kills", "");
		return;
	}
	if (use < UINT64_C(1) << 30)
		(void)TEXT_FORMAT(text, "%" PRIu64 " MiB", use >> 20);
	else
		(void)TEXT_FORMAT(text, "%.1f GiB", (double)use / (1 << 30));
	json_set_number(row, "memory_bytes", (int64_t)use);
	json_set_text(row, "memory", text);
	json_set_number(row, "oom_kills", (int64_t)cgroups_oom_kills(cgroups));
}

/* What serves all the jobs that have had no login, whose filter only root could probe. */
struct inquiry {
	struct scheduler scheduler;
	struct gpu_batch batch;
	struct inventory inventory;
	struct deadline deadline;
	bool has_inventory;
};

static void inquiry_free(struct inquiry *inquiry)
{
	batch_free(&inquiry->batch);
	inventory_free(&inquiry->inventory);
}

static bool ask_for_gpus(struct inquiry *inquiry, const struct job *job, struct record *record)
{
	struct inventory *inventory = &inquiry->inventory;
	struct error unused;

	if (!inquiry->has_inventory) {
		inventory_free(inventory);
		*inventory = (struct inventory){0};
		inquiry->has_inventory = scheduler_inventory(&inquiry->scheduler, inventory, &unused) == 0;
	}
	FOR_EACH(gpu, &inventory->gpus)
		gpu->held = false;
	if (!inquiry->has_inventory ||
	    scheduler_job_gpus(&inquiry->scheduler, job, inquiry->deadline, inventory, &unused) < 0)
		return false;
	inventory_name_held(inventory, record->gpus, sizeof(record->gpus));
	return true;
}

static bool describe(struct inquiry *inquiry, const struct job *job, const struct cgroups *own, json_object *row)
{
	CLEANUP(job_cgroups_free) struct job_cgroups cgroups = {0};
	CLEANUP(record_free) struct record record = {0};
	struct error unused;

	/* Where /proc hides root's processes, the job has no keeper that we can see, and the record must do. */
	if ((job->keeper ? record_read_for(job, &record) : record_read(job->id, &record)) < 0 ||
	    record.stage == STAGE_BEGUN)
		record_free(&record);
	bool located = scheduler_job_cgroups(&inquiry->scheduler, job, &cgroups, &unused) == 0;
	bool current = survey_contains(&cgroups, own) || cgroups_verify(&record.logins, 0, &unused) == 0;
	bool knows_gpus = *record.job.id || ask_for_gpus(inquiry, job, &record);

	if (located)
		survey_limits(&cgroups, record.limits, sizeof(record.limits));
	json_set_text(row, "id", job->id);
	json_set_flag(row, "current", current);
	json_set_text(row, "state", job_state_name(job->state));
	json_set_text(row, "gpus", !knows_gpus ? "" : *record.gpus ? record.gpus : "none");
	json_set_text(row, "limits", record.limits);
	json_set_text(row, "notice", record.notice);
	describe_memory(&cgroups.job, row);
	return current;
}

static json_object *make_report(const struct node *node)
{
	const struct deadline deadline = deadline_in(CONTROLLER_MILLISECONDS);
	CLEANUP(inquiry_free) struct inquiry inquiry = {node->scheduler, {.jobs = &node->jobs}, .deadline = deadline};
	CLEANUP(cgroups_free) struct cgroups own = {0};
	CLEANUP(listings_free) struct listings listings = {0};
	json_object *report = json_object_new_object();
	const char *current = "";
	char choice[JOB_ID_SIZE];
	struct error error;

	inquiry.scheduler.batch = &inquiry.batch;
	(void)cgroups_of_process(0, &own, &error);
	if (node->jobs.count > 0 && scheduler_list_jobs(&node->scheduler, deadline, &listings, &error) < 0)
		(void)fprintf(stderr, "gpu-adopt: names and time left are not shown: %s\n", error.text);
	json_set_text(report, "node", node->scheduler.node);
	json_object *rows = json_add_array(report, "jobs");
	FOR_EACH(job, &node->jobs) {
		if (job->uid != getuid())
			continue;
		json_object *row = json_append_object(rows);
		if (describe(&inquiry, job, &own, row))
			current = job->id;
		describe_listing(listings_find(&listings, job->id), row);
	}
	json_set_text(report, "current", current);
	choice_read(getuid(), choice);
	json_set_text(report, "use", jobs_find(&node->jobs, choice) || text_equal(choice, CHOICE_NONE) ? choice : "");
	servers_list(node, json_add_array(report, "servers"));
	return report;
}

static void print_report(json_object *report, const char *node)
{
	static const struct column of_jobs[] = {
		{"JOB", "id"},        {"NAME", "name"},     {"CURRENT", "current"},     {"STATE", "state"},
		{"GPUS", "gpus"},     {"MEMORY", "memory"}, {"OOM KILLS", "oom_kills"}, {"TIME LEFT", "time_left"},
		{"LIMITS", "limits"},
	};
	static const struct column of_servers[] = {{"SERVER", "kind"}, {"PID", "pid"}, {"JOB", "job"}};
	json_object *jobs = json_object_object_get(report, "jobs"),
		    *servers = json_object_object_get(report, "servers");
	const char *current = json_object_get_string(json_object_object_get(report, "current"));
	const char *choice = json_object_get_string(json_object_object_get(report, "use"));

	if (json_object_array_length(jobs) == 0)
		printf("You have no job on %s.\n", node);
	else if (current)
		printf("This shell is in job %s on %s.\n", current, node);
	else
		printf("This shell is in none of your jobs on %s.\n", node);
	if (choice)
		printf("Your next logins follow `gpu-adopt use %s`.\n", choice);
	if (json_object_array_length(jobs) > 0) {
		putchar('\n');
		table_print(jobs, of_jobs, LENGTH(of_jobs));
	}
	if (json_object_array_length(servers) > 0) {
		putchar('\n');
		table_print(servers, of_servers, LENGTH(of_servers));
	}
}

int command_status(int argc, char *argv[])
{
	static const struct option options[] = {
		{"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
	CLEANUP(node_free) struct node node = {0};
	struct error error;
	bool json = false;

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1; json = true)
		if (option != 'j')
			return command_help(option, help);
	if (optind < argc)
		return command_help('?', help);
	if (node_open_with_jobs(&node, getuid(), &error) < 0)
		return command_fail(&error);

	CLEANUP(json_free) json_object *report = make_report(&node);
	if (json)
		json_print(report);
	else
		print_report(report, node.scheduler.node);
	return EXIT_FINE;
}
