#include "census.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* In the words that its owner would be refused with, less the advice. */
static void explain(const struct node *node, const struct job *job, struct error *ret)
{
	struct job owned = *job;

	owned.uid = 0;
	scheduler_explain(&node->scheduler, &owned, ret);
	ret->text[strcspn(ret->text, "\n")] = '\0';
}

int census_take(const struct node *node, const char *only_id, struct census *ret, struct error *error)
{
	FOR_EACH(job, &node->jobs) {
		if (only_id && !job_id_matches(job->id, only_id))
			continue;
		struct tenant *tenant = LIST_ADD(ret);
		if (!tenant)
			return error_system(error, ENOMEM, "cannot list the jobs");
		tenant->job = job;
		(void)record_read_for(job, &tenant->record);

		if (job->state == JOB_UNREADABLE)
			explain(node, job, &tenant->failure);
		else if (!job_has_begun(job))
			error_set(&tenant->failure, 0, "it is %s", job_state_name(job->state));
		else if (survey_job(&node->scheduler, job, &tenant->record, node_deadline(), &tenant->survey, error) <
			 0)
			tenant->failure = *error;
		else
			tenant->failure = tenant->survey.unknown;
	}
	if (only_id && ret->count == 0)
		return error_set(error, ENOENT, "there is no job %s on %s", only_id, node->scheduler.node);
	return 0;
}

void census_free(struct census *census)
{
	FOR_EACH(tenant, census) {
		record_free(&tenant->record);
		survey_free(&tenant->survey);
	}
	free(census->items);
}

bool tenant_holds(const struct tenant *tenant, const struct device *file)
{
	FOR_EACH(gpu, &tenant->survey.inventory.gpus)
		if (gpu->held && (devices_contain(&gpu->files, file) || devices_contain(&gpu->followers, file)))
			return true;
	return false;
}

bool tenant_contains(const struct tenant *tenant, const struct cgroups *of_process)
{
	const struct cgroup *job = cgroups_for_tracking(&tenant->survey.cgroups.job);
	const struct cgroup *actual = job ? cgroups_find(of_process, job->controllers) : NULL;

	return actual && path_is_within(actual->path, job->path);
}

const struct cgroup *tenant_devices_cgroup(const struct tenant *tenant)
{
	const struct cgroup *hooks = cgroups_find(&tenant->record.hook_made, "devices");

	if (!hooks)
		hooks = cgroups_for(&tenant->survey.cgroups.processes, "devices");
	return hooks ? hooks : survey_probing_place(&tenant->survey.cgroups);
}
