/* What follows from the GPUs that a job holds: which files close, and what its programs are told. */
#pragma once

#include "cgroup/rules.h"
#include "gpu/inventory.h"

/* The filter that closes every GPU but the held ones, those that appear later included. */
int gpus_rules(const struct inventory *inventory, struct rules *ret, struct error *error);

/* The same from an inventory that may be incomplete, as it is at boot. */
int gpus_rules_so_far(const struct inventory *inventory, struct rules *ret, struct error *error);

/* The GPU files that the rules close, or leave open. Each is listed once. */
int gpus_paths(const struct inventory *inventory, const struct rules *rules, bool open, struct strings *ret);

/* Every file of every GPU. */
int gpus_all_paths(const struct inventory *inventory, struct strings *ret);

/* Holds the managed GPUs none of whose own files is among the denied. */
void gpus_hold_undenied(struct inventory *inventory, const struct strings *denied);

/* NAME=value for each vendor on the node, as it must read when only the held GPUs open. */
int gpus_variables(const struct inventory *inventory, struct strings *ret);
