/* The caller's IDE and terminal servers. A reconnect finds its server, and gets that server's job and GPUs. */
#pragma once

#include "node.h"
#include "output.h"

/* Appends a row for each: kind, pid and job. */
void servers_list(const struct node *node, json_object *rows);
