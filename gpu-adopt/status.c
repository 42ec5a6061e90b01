/* gpu-adopt status: which job am I in, and what else have I here? */
#include <getopt.h>

#include "base/cleanup.h"
#include "command.h"
#include "login/survey.h"
#include "node.h"
#include "output.h"

static const char help[] =
	"Usage: gpu-adopt status [--json]\n"
	"\n"
	"Says which job this shell is in, and lists your jobs on this node with their GPUs and limits.\n"
	"A job's GPUs are shown once it has had a login.\n";

static bool describe(const struct job *job, json_object *row)
{
	CLEANUP(job_cgroups_free) struct job_cgroups cgroups = {0};
	CLEANUP(record_free) struct record record = {0};
	struct error unused;
	char limits[sizeof(record.limits)];

	/* Where /proc hides root's processes, the job has no keeper that we can see, and the record must do. */
	bool recorded = record_read(job->id, &record) == 0 && (!job->keeper || record_is_for(&record, job)) &&
			record.stage != STAGE_BEGUN;
	bool located = scheduler_job_cgroups(job, &cgroups, &unused) == 0;
	bool current = (located && cgroups_verify(&cgroups.job, 0, &unused) == 0) ||
		       (recorded && cgroups_verify(&record.logins, 0, &unused) == 0);

	(void)TEXT_COPY(limits, recorded ? record.limits : "");
	if (located)
		survey_limits(&cgroups, limits, sizeof(limits));
	json_set_text(row, "id", job->id);
	json_set_flag(row, "current", current);
	json_set_text(row, "state", job_state_name(job->state));
	json_set_text(row, "gpus", !recorded ? "" : *record.gpus ? record.gpus : "none");
	json_set_text(row, "limits", limits);
	json_set_text(row, "notice", recorded ? record.notice : "");
	return current;
}

int command_status(int argc, char *argv[])
{
	static const struct option options[] = {
		{"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
	static const struct column columns[] = {
		{"JOB", "id"}, {"CURRENT", "current"}, {"STATE", "state"}, {"GPUS", "gpus"}, {"LIMITS", "limits"},
	};
	CLEANUP(node_free) struct node node = {0};
	const char *current = "";
	struct error error;
	bool json = false;

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1; json = true)
		if (option != 'j')
			return command_help(option, help);
	if (optind < argc)
		return command_help('?', help);
	if (node_open_with_jobs(&node, getuid(), &error) < 0)
		return command_fail(&error);

	CLEANUP(json_free) json_object *report = json_object_new_object();
	json_set_text(report, "node", node.scheduler.node);
	json_object *rows = json_add_array(report, "jobs");
	FOR_EACH(job, &node.jobs)
		if (job->uid == getuid() && describe(job, json_append_object(rows)))
			current = job->id;
	json_set_text(report, "current", current);

	if (json)
		json_print(report);
	else if (json_object_array_length(rows) == 0)
		printf("You have no job on %s.\n", node.scheduler.node);
	else if (*current)
		printf("This shell is in job %s on %s.\n\n", current, node.scheduler.node);
	else
		printf("This shell is in none of your jobs on %s.\n\n", node.scheduler.node);
	if (!json && json_object_array_length(rows) > 0)
		table_print(rows, columns, LENGTH(columns));
	return EXIT_FINE;
}
