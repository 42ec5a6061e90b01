/* /etc/pbs.conf, and whether the mom that it describes is running. */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"

#define PBS_CONF "/etc/pbs.conf"

struct pbs_conf {
	char home[PATH_SIZE]; /* the mom's */
	char exec[PATH_SIZE];
	char node[128]; /* empty unless the file names it */
	bool starts_mom;
};

/* -ENOPKG: there is no such file below `root`. */
int pbs_conf_read(const char *root, struct pbs_conf *ret, struct error *error);

/* The mom that has left its pid below its home. */
int mom_find(const char *home, struct process *ret);
