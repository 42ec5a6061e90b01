/* The syntax that slurm.conf and gres.conf share, read as Slurm's parse_config.c reads it. */
#pragma once

#include "base/error.h"
#include "base/file.h"

struct config_pair {
	const char *key, *value;
};

struct config_line {
	struct config_pair *items; /* at least one */
	size_t count;
};

/* A negative return ends the reading, and its error is given the file and line. */
typedef int config_handler(const struct config_line *line, void *context, struct error *error);

struct config_reader {
	const char *root;       /* put before every path */
	const char *slurm_conf; /* relative includes are beside it */
	char cluster[64];       /* for %c in an include; taken from ClusterName when that goes by */
	config_handler *handle;
	void *context;

	/* What the file that was asked for has taken so far, with all that it includes */
	unsigned includes;
	size_t bytes;

	/* Where the line that is being handled stands */
	const char *file; /* with the root */
	unsigned first, last;
};

/* Reads a file and what it includes. A line that is no Key=Value is an error, but the rest is still read. */
int config_read(struct config_reader *reader, const char *path, struct error *error);

/* The same for a file beside slurm.conf, which need not exist. */
int config_read_beside(struct config_reader *reader, const char *name, struct error *error);

/* The last value of a key on the line, or NULL. */
const char *config_value(const struct config_line *line, const char *key);

/* The position of a name in the host list under a key: -ENOENT if it is not there, or there is no such list. */
int config_node_position(const struct config_line *line, const char *key, const char *name, struct error *error);
