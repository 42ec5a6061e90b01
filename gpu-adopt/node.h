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

/* For any one step of a command. */
struct deadline node_deadline(void);

/* Valid until the next call. */
const char *user_name(uid_t uid);
