/* Learning which GPUs a running job holds, and who closes the others. It changes nothing. */
#pragma once

#include "login/record.h"

struct survey {
	struct job_cgroups cgroups;
	struct inventory inventory; /* with the job's GPUs held */
	bool filtered;              /* the scheduler has a device filter on the job */
	bool probed;                /* `denied` is known, as it is whenever `filtered` is set */
	struct strings denied;      /* the GPU files that are closed in the probing place */
	struct error unknown;       /* if not empty, why the job's GPUs could not be learnt; none is held */
	bool stays_unknown;         /* asking again would not help */
};

/* `record` is this run's, or empty. */
int survey_job(const struct scheduler *scheduler, const struct job *job, const struct record *record,
	       struct deadline deadline, struct survey *ret, struct error *error);

/* The same for one of many jobs. The caller has read the inventory, filled in the cgroups, and perhaps probed. */
int survey_complete(const struct scheduler *scheduler, const struct inventory *inventory, const struct job *job,
		    const struct record *record, struct deadline deadline, struct survey *ret, struct error *error);
void survey_free(struct survey *survey);

/* Whether a process with those cgroups is in the job. */
bool survey_contains(const struct job_cgroups *cgroups, const struct cgroups *of_process);

/* The one of the jobs that a process is in, or NULL. */
const struct job *survey_job_of(const struct scheduler *scheduler, const struct jobs *jobs, pid_t pid);

/* A cgroup that a process can enter to meet the device filter of the job as a whole. */
const struct cgroup *survey_probing_place(const struct job_cgroups *cgroups);

/* Such as "4 CPUs, 16 GiB of memory". */
void survey_limits(const struct job_cgroups *cgroups, char *buffer, size_t size);
