/* All that the rest of the product knows of a batch system. lib/slurm and lib/pbs implement it. */
#pragma once

#include <time.h>

#include "base/connection.h"
#include "base/deadline.h"
#include "base/error.h"
#include "cgroup/cgroup.h"
#include "gpu/inventory.h"

#define ANY_USER ((uid_t)-1)
#define JOB_ID_SIZE 128

/* From the best state to the worst: a refusal speaks of the user's best job. */
enum job_state {
	JOB_RUNNING,
	JOB_STARTING,
	JOB_SUSPENDED,
	JOB_UNCONTAINED, /* it runs, but has no place for logins */
	JOB_SILENT,      /* the process that keeps it does not answer */
	JOB_UNREADABLE,  /* the scheduler's file of it is damaged, or of an unknown release */
	JOB_ENDING,
};

enum run_stage {
	RUN_GOES_ON,
	RUN_TOLD_TO_END, /* its own processes still have time to finish */
	RUN_OVER,
};

struct job {
	char id[JOB_ID_SIZE];
	uid_t uid; /* ANY_USER if a silent or unreadable job's owner is unknown */
	enum job_state state;
	/* The process whose life is this run of the job, or 0. A requeued job keeps its id and gets a new keeper. */
	pid_t keeper;
	uint64_t started;
	uint64_t run;            /* where no process keeps a job, this tells its runs apart; else 0 */
	char address[PATH_SIZE]; /* how the scheduler reaches the keeper, or the job's state */
};

struct jobs {
	struct job *items;
	size_t count;
};

/* A job's cgroups, each list holding only the hierarchies in which the scheduler has made one. */
struct job_cgroups {
	struct cgroups job;
	struct cgroups logins;
	struct cgroups keeper;    /* in every hierarchy: where the job's processes are if it has no cgroup there */
	struct cgroups processes; /* where our hook has put them instead */
	bool filter_may_be_lax;   /* what its device filter leaves open need not be the job's */
};

/* What a login takes over from the job besides its cgroups. */
struct job_extras {
	struct strings variables;
	int mount_namespace, pid_namespace, user_namespace; /* -1 for none */
};

/* A job anywhere in the cluster, as its owner sees it. */
struct listing {
	char id[JOB_ID_SIZE];
	char alias[JOB_ID_SIZE]; /* another id that users know it by, such as an array task's */
	char name[1024];         /* as text_escape() gives it */
	enum job_state state;    /* JOB_STARTING while it waits in the queue */
	char node[128];          /* the first, once it runs */
	time_t ends;             /* 0 if it has no limit, or does not run yet */
};

struct listings {
	struct listing *items;
	size_t count;
};

/* The way from a login node to a job's first node. */
struct route {
	char address[256];
	struct strings command; /* runs the words put after it on that node, as the caller */
};

struct scheduler_options {
	const char *root; /* "" on a live system */
	const char *node; /* "" to find out */
	const char *config;
	const char *only_job;         /* if set, no other job is found */
	const char *cgroup_templates; /* if set, where else the scheduler may keep a job's cgroups */
	bool x11, namespaces;
};

/* For a caller that goes through `jobs`: one question to the controller serves many calls of scheduler_job_gpus(). */
struct gpu_batch {
	const struct jobs *jobs;
	char *answers;        /* the caller frees it */
	struct error failure; /* once the controller could not be asked, it is not waited for again */
};

struct scheduler {
	struct scheduler_options options;
	const char *name; /* in lower case */
	const char *job_variable;
	char node[128];
	char config[PATH_SIZE];
	char spool[PATH_SIZE];
	char own_resources[256];  /* what the daemon was told that the node has, apart from the configuration */
	bool must_adopt_first;    /* what it does to an adopted process has to be done before that forks */
	bool starts_under_keeper; /* the site's script for a job's start is run by the job's keeper */
	pid_t daemon;             /* 0 if it is not running */
	uint64_t daemon_started;
	struct gpu_batch *batch; /* or NULL */
};

/* Finds this node's scheduler. One whose daemon is down is found too: its jobs run on. -ENOPKG: there is none. */
int scheduler_open(struct scheduler *ret, const struct scheduler_options *options, struct error *error);

/* The jobs of a user, or of ANY_USER, oldest first. */
int scheduler_find_jobs(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret,
			struct error *error);

/* The ids of all jobs that the user may have here, if that is known without asking anyone. Some may have ended. */
int scheduler_recall_jobs(const struct scheduler *scheduler, uid_t uid, struct strings *ret);

/* Says why there is no job to enter, and on a second line what to do. `best` is NULL if the user has none. */
void scheduler_explain(const struct scheduler *scheduler, const struct job *best, struct error *ret);

int scheduler_job_cgroups(const struct scheduler *scheduler, const struct job *job, struct job_cgroups *ret,
			  struct error *error);

/*
 * Has the scheduler track the caller as part of the job, and sees that the job was still running afterwards. If it
 * turns out not to run beforehand, job->state says so, and the caller has not been moved.
 */
int scheduler_adopt(const struct scheduler *scheduler, struct job *job, const struct cgroups *logins,
		    struct deadline deadline, struct job_extras *ret, struct error *error);

/* The rest is for helpers and the command. The module does not link it. */

/* How far a run has come. The job must have begun it, and may be one from a record. */
enum run_stage scheduler_run_stage(const struct job *job);

/* Sleeps until the run has reached that stage. */
void scheduler_await_stage(const struct job *job, enum run_stage stage);

/*
 * Gives the job what the scheduler leaves to us: cgroups with its limits, a choice of GPUs. The caller holds the job's
 * lock, and ends *ret_made with the job. That lists parents first, and is filled in after a failure too.
 */
int scheduler_provide(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		      struct cgroups *ret_made, struct error *error);

int scheduler_inventory(const struct scheduler *scheduler, struct inventory *ret, struct error *error);

/* Asks the scheduler which GPUs the job has here, and marks them as held. -ENOMSG: it will never say. */
int scheduler_job_gpus(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
		       struct inventory *inventory, struct error *error);

/* The names and addresses of the job's other nodes. */
int scheduler_job_peers(const struct scheduler *scheduler, const struct job *job, struct deadline deadline,
			struct strings *ret, struct error *error);

/* Asks the node that a connection comes from which job made it. The answer is that node's word, and no more. */
int scheduler_source_job(const struct scheduler *scheduler, const struct connection *connection,
			 struct deadline deadline, char ret[JOB_ID_SIZE], struct error *error);

/* Finds the scheduler on a machine that may run no jobs. What it returns serves only the next two functions. */
void scheduler_open_client(struct scheduler *ret, const struct scheduler_options *options);

/* The caller's jobs that have not ended. */
int scheduler_list_jobs(const struct scheduler *scheduler, struct deadline deadline, struct listings *ret,
			struct error *error);

int scheduler_route_to_job(const struct scheduler *scheduler, const struct listing *job, struct deadline deadline,
			   struct route *ret, struct error *error);

/* Whether the job is known as one particular run, which a record can be tied to. */
bool job_has_begun(const struct job *job);
bool job_is_same_run(const struct job *job, const struct job *other);

/* Whether a person may mean the id by what they typed: they can leave out all from its first dot. */
bool job_id_matches(const char *id, const char *typed);

int jobs_add(struct jobs *jobs, const struct job *job);
void jobs_sort(struct jobs *jobs); /* oldest first */
struct job *jobs_find(const struct jobs *jobs, const char *id);
const char *job_state_name(enum job_state state);
void jobs_free(struct jobs *jobs);
void job_cgroups_free(struct job_cgroups *cgroups);
void listings_free(struct listings *listings);
void route_free(struct route *route);

#define JOB_EXTRAS_NONE                                                                                                \
	{                                                                                                              \
		.mount_namespace = -1, .pid_namespace = -1, .user_namespace = -1                                       \
	}
void job_extras_free(struct job_extras *extras);
