/* Every job on the node with its GPUs, for the commands that root runs. */
#pragma once

#include "login/survey.h"
#include "node.h"

struct tenant {
	const struct job *job;
	struct record record; /* empty if this run has none */
	struct survey survey;
	struct error failure; /* if not empty, why the survey is incomplete */
};

struct census {
	struct tenant *items;
	size_t count;
};

/* Surveys the node's jobs, or only the one with that id. It fails if there is no such job. */
int census_take(const struct node *node, const struct inventory *inventory, const char *only_id, struct census *ret,
		struct error *error);
void census_free(struct census *census);

/* Whether the job holds a GPU of which that file is a part. */
bool tenant_holds(const struct tenant *tenant, const struct device *file);

/* Where the job's own processes meet their device filter, or NULL. */
const struct cgroup *tenant_devices_cgroup(const struct tenant *tenant);
