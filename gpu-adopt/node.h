/* The node as the reporting commands see it. */
#pragma once

#include "login/settings.h"

struct node {
	struct settings settings;
	struct scheduler scheduler;
	struct jobs jobs;
};

/* Reads the settings and finds the scheduler. `name`, if not NULL, overrides the node's name. */
int node_open(struct node *node, const char *root, const char *name, struct error *error);

/* Opens the live node and lists the jobs of a user, or of ANY_USER. */
int node_open_with_jobs(struct node *node, uid_t uid, struct error *error);
void node_free(struct node *node);
void batch_free(struct gpu_batch *batch);

/* The scheduler's GPUs or, where there is no scheduler, those detected; node->scheduler.name is then NULL. */
int node_inventory(struct node *node, const char *root, const char *name, struct inventory *ret, struct error *error);

/* The user whose SSH connection a process serves, or ANY_USER. */
uid_t ssh_login_owner(pid_t pid);

int node_require_root(struct error *error);

/* For any one step of a command. */
struct deadline node_deadline(void);

/* Valid until the next call. */
const char *user_name(uid_t uid);
