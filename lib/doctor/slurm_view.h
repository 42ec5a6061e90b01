/* What the Slurm checks share: the keys that matter with their places, and how to change one. */
#pragma once

#include "doctor/doctor.h"
#include "slurm/site.h"

enum slurm_key {
	KEY_PROLOG_FLAGS,
	KEY_PROCTRACK_TYPE,
	KEY_TASK_PLUGIN,
	KEY_GRES_TYPES,
	KEY_PLUGIN_DIR,
	KEY_PROLOG, /* of several, the one that runs slurm-hook */
	KEY_TASK_PROLOG,
	KEY_EPILOG,
	KEY_NODE_NAME, /* this node's line */
	KEY_CONSTRAIN_DEVICES,
	KEY_CGROUP_PLUGIN,
	KEY_COUNT
};

struct slurm_value {
	char text[PATH_SIZE];
	char file[PATH_SIZE];  /* where it is, or would go */
	struct pam_span lines; /* 0 if it is not set */
};

struct slurm_view {
	struct doctor *doctor;
	struct site site;
	struct slurm_value values[KEY_COUNT];
	struct inventory inventory;
	bool has_gpus;         /* Slurm hands out GPUs here, or somewhere if the node is not known */
	bool hook_is_complete; /* slurm-hook confines the jobs */
};

/* The view starts out zeroed but for its doctor. After -EBADMSG it holds what the other lines say. */
int slurm_view_read(struct slurm_view *view, struct error *error);
void slurm_view_free(struct slurm_view *view);

/* Whether Prolog=, TaskProlog= or Epilog= is slurm-hook, or a script that runs it. */
bool slurm_view_runs_hook(const struct slurm_view *view, enum slurm_key key);

/* A finding with no place gets the key's. */
void fix_by_configuring(const struct slurm_view *view, struct finding *finding, enum slurm_key key, const char *value);

/* Adds whichever of the Prolog and the TaskProlog does not run slurm-hook yet. */
void fix_by_hooking(const struct slurm_view *view, struct finding *finding);

void check_slurm_gpus(struct slurm_view *view);
void check_slurm_jobs(struct slurm_view *view);
void check_slurm_release(struct slurm_view *view);
