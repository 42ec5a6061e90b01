#include "census.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "cgroup/probe.h"
#include "gpu/access.h"

/* In the words that its owner would be refused with, less the advice. */
static void explain(const struct node *node, const struct job *job, struct error *ret)
{
	struct job owned = *job;

	owned.uid = 0;
	scheduler_explain(&node->scheduler, &owned, ret);
	ret->text[strcspn(ret->text, "\n")] = '\0';
}

static void locate(const struct node *node, struct tenant *tenant)
{
	const struct job *job = tenant->job;
	struct error cause;

	(void)record_read_for(job, &tenant->record);
	if (job->state == JOB_UNREADABLE)
		explain(node, job, &tenant->failure);
	else if (!job_has_begun(job))
		error_set(&tenant->failure, 0, "it is %s", job_state_name(job->state));
	else if (scheduler_job_cgroups(&node->scheduler, job, &tenant->survey.cgroups, &cause) < 0)
		tenant->failure = cause;
}

static const struct cgroup *place_to_probe(const struct tenant *tenant)
{
	/* A suspended job's cgroup may be frozen, which would hold up the rest. */
	if (*tenant->failure.text || tenant->job->state != JOB_RUNNING)
		return NULL;
	return survey_probing_place(&tenant->survey.cgroups);
}

/* This only saves a fork for each job. If it fails, as when a job ends meanwhile, each is probed by itself. */
static void probe_all(const struct inventory *inventory, struct census *census)
{
	CLEANUP(cgroups_free) struct cgroups places = {0};
	CLEANUP(strings_free) struct strings paths = {0};
	struct error unused;
	size_t next = 0;

	FOR_EACH(tenant, census)
		if (place_to_probe(tenant) && cgroups_add(&places, place_to_probe(tenant)) < 0)
			return;
	if (places.count == 0 || gpus_all_paths(inventory, &paths) < 0)
		return;
	struct strings *denied = calloc(places.count, sizeof(*denied));
	if (!denied)
		return;
	const bool worked = probe_cgroups(places.items, places.count, &paths, node_deadline(), denied, &unused) == 0;
	FOR_EACH(tenant, census) {
		if (!place_to_probe(tenant))
			continue;
		tenant->survey.probed = worked;
		tenant->survey.denied = denied[next++];
		if (!worked)
			strings_free(&tenant->survey.denied);
	}
	free(denied);
}

int census_take(const struct node *node, const struct inventory *inventory, const char *only_id, struct census *ret,
		struct error *error)
{
	CLEANUP(batch_free) struct gpu_batch batch = {.jobs = &node->jobs};
	struct scheduler scheduler = node->scheduler;

	FOR_EACH(job, &node->jobs) {
		if (only_id && !job_id_matches(job->id, only_id))
			continue;
		struct tenant *tenant = LIST_ADD(ret);
		if (!tenant)
			return error_system(error, ENOMEM, "cannot list the jobs");
		tenant->job = job;
		locate(node, tenant);
	}
	if (only_id && ret->count == 0)
		return error_set(error, ENOENT, "there is no job %s on %s", only_id, node->scheduler.node);

	probe_all(inventory, ret);
	scheduler.batch = only_id ? NULL : &batch;
	FOR_EACH(tenant, ret) {
		if (*tenant->failure.text)
			continue;
		int r = survey_complete(&scheduler, inventory, tenant->job, &tenant->record, node_deadline(),
					&tenant->survey, error);
		tenant->failure = r < 0 ? *error : tenant->survey.unknown;
	}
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

const struct cgroup *tenant_devices_cgroup(const struct tenant *tenant)
{
	const struct cgroup *hooks = cgroups_find(&tenant->record.hook_made, "devices");

	if (!hooks)
		hooks = cgroups_for(&tenant->survey.cgroups.processes, "devices");
	return hooks ? hooks : survey_probing_place(&tenant->survey.cgroups);
}
