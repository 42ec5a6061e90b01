/* Learning which GPUs a running job holds, and who closes the others. It changes nothing. */
#pragma once

#include "login/record.h"

struct survey {
	struct job_cgroups cgroups;
	struct inventory inventory; /* with the job's GPUs held */
	bool filtered;              /* the scheduler has a device filter on the job */
	struct strings denied;      /* the GPU files which that filter closes */
	struct error unknown;       /* if not empty, why the job's GPUs could not be learnt; none is held */
};

/* `record` is this run's, or empty. */
int survey_job(const struct scheduler *scheduler, const struct job *job, const struct record *record,
	       struct deadline deadline, struct survey *ret, struct error *error);
void survey_free(struct survey *survey);

/* A cgroup that a process can enter to meet the device filter of the job as a whole. */
const struct cgroup *survey_probing_place(const struct job_cgroups *cgroups);

/* Such as "4 CPUs, 16 GiB of memory". */
void survey_limits(const struct job_cgroups *cgroups, char *buffer, size_t size);
