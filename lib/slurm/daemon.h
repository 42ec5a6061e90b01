/* The running slurmd, whose command line overrides slurm.conf. */
#pragma once

#include "base/file.h"
#include "base/process.h"

struct slurmd {
	struct process process;
	char program[PATH_SIZE];
	char config[PATH_SIZE]; /* from -f or SLURM_CONF */
	char node[128];         /* from -N */
	char gres[256];         /* from --conf */
	bool configless;
};

/* Finds the slurmd of a node, or of any if `node` is empty. -ESRCH if there is none. */
int slurmd_find(const char *node, struct slurmd *ret);
