/* What slurm-hook needs to know of a site's configuration. */
#pragma once

#include "scheduler/scheduler.h"

struct site {
	bool contains;           /* PrologFlags gives each job an extern step */
	bool runs_in_job;        /* and runs the Prolog in it */
	bool constrains_devices; /* Slurm means to filter devices, and numbers a step's GPUs from 0 */
	char task_prolog[PATH_SIZE];
};

int site_read(const struct scheduler *scheduler, struct site *ret, struct error *error);

/* Whether Slurm takes the value of a key for yes. */
bool site_is_yes(const char *value);

/* Whether the file is slurm-hook, or a script that names it outside its comments. */
bool site_script_runs_hook(const char *path);

/* Whether TaskProlog= is such a file, or the running program. */
bool site_runs_our_task_prolog(const struct site *site);

/* On cgroup v2, the cgroup in which slurmstepd makes those of the jobs. */
int site_jobs_cgroup(const struct scheduler *scheduler, struct cgroup *ret, struct error *error);
