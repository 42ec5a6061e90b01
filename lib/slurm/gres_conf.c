#include "slurm/gres_conf.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "slurm/config.h"
#include "slurm/hostlist.h"

#define FILES_MAX 4096

struct reading {
	const struct scheduler *scheduler;
	struct gres_conf *conf;
	char default_gres[2048], node_gres[2048];
	bool local_lines; /* which of the two passes over gres.conf this is */
	size_t files;     /* of all the node's resources */
};

void gres_conf_free(struct gres_conf *conf)
{
	free(conf->counts.items);
	gpus_free(&conf->gpus);
	devices_free(&conf->others);
}

/* `rest` is [TYPE][:no_consume][:COUNT]. */
static int add_count(char *rest, struct gres_counts *counts)
{
	struct gres_count found = {.count = 1};
	uint64_t count;

	for (char *part; (part = text_next(&rest, ":"));) {
		/* A type may begin with a digit, as MIG's 1g.5gb does, so only the last part can be the count. */
		if (!rest && isdigit((unsigned char)*part) && !part[strspn(part, "0123456789")]) {
			if (text_to_number(part, GPUS_MAX, &count) < 0)
				return -E2BIG;
			found.count = (unsigned)count;
		} else if (!text_equal_nocase(part, "no_consume")) {
			(void)TEXT_COPY(found.type, part);
		}
	}

	unsigned total = found.count;
	FOR_EACH(earlier, counts)
		total += earlier->count;
	if (total > GPUS_MAX)
		return -E2BIG;
	FOR_EACH(earlier, counts) {
		if (text_equal(earlier->type, found.type)) {
			earlier->count += found.count;
			return 0;
		}
	}
	if (found.count == 0)
		return 0;
	struct gres_count *slot = LIST_ADD(counts);
	if (!slot)
		return -ENOMEM;
	*slot = found;
	return 0;
}

int gres_counts_parse(char *text, struct gres_counts *ret)
{
	for (char *item; (item = text_next(&text, ","));) {
		item = strsep(&item, "("); /* sockets, as in gpu:2(S:0) */
		int r = text_equal_nocase(strsep(&item, ":"), "gpu") ? add_count(item, ret) : 0;

		if (r < 0)
			return r;
	}
	return 0;
}

static int note_node(const struct config_line *line, void *context, struct error *error)
{
	struct reading *reading = context;
	const char *gres = config_value(line, "Gres");

	if (!text_equal_nocase(line->items[0].key, "NodeName"))
		return 0;
	if (gres && strlen(gres) >= sizeof(reading->node_gres))
		return error_set(error, E2BIG, "Gres= is too long");
	if (text_equal_nocase(line->items[0].value, "DEFAULT"))
		return gres ? TEXT_COPY(reading->default_gres, gres) : 0;

	int r = config_node_position(line, "NodeName", reading->scheduler->node, error);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	reading->conf->node_is_listed = true;
	return TEXT_COPY(reading->node_gres, gres ? gres : reading->default_gres);
}

/* A GPU's own place in Links= is marked -1. */
static int own_link(const char *links)
{
	const char *own = links ? strstr(links, "-1") : NULL;
	int position = 0;

	if (!own)
		return -1;
	for (; links < own; links++)
		position += *links == ',';
	return position;
}

static int add_files(const struct reading *reading, const struct config_line *line, const struct strings *paths,
		     bool is_gpu, bool together)
{
	struct gpus *gpus = &reading->conf->gpus;
	const char *type = config_value(line, "Type"), *links = config_value(line, "Link");
	struct gpu *gpu = NULL;

	FOR_EACH(path, paths) {
		struct device device;

		if (is_gpu && !(gpu && together)) {
			gpu = gpus->count < GPUS_MAX ? LIST_ADD(gpus) : NULL;
			if (!gpu)
				return gpus->count < GPUS_MAX ? -ENOMEM : -E2BIG;
			gpu->index = own_link(links ? links : config_value(line, "Links"));
			(void)TEXT_COPY(gpu->type, type ? type : "");
		}
		int r = device_from_path(reading->scheduler->options.root, *path, &device);
		if (r == 0)
			r = devices_add(is_gpu ? &gpu->files : &reading->conf->others, &device);
		if (r < 0)
			return r;
	}
	return 0;
}

static int note_resource(const struct config_line *line, void *context, struct error *error)
{
	CLEANUP(strings_free) struct strings paths = {0};
	struct reading *reading = context;
	const char *autodetect = config_value(line, "AutoDetect"), *name = config_value(line, "Name");
	bool is_local = config_value(line, "NodeName");

	if (is_local != reading->local_lines)
		return 0;
	int r = is_local ? config_node_position(line, "NodeName", reading->scheduler->node, error) : 0;
	if (r < 0)
		return r == -ENOENT ? 0 : r;

	/* Slurm ignores AutoDetect on a line that begins with Name=. */
	if (autodetect && !text_equal_nocase(line->items[0].key, "Name"))
		(void)TEXT_COPY(reading->conf->autodetect, text_equal_nocase(autodetect, "off") ? "" : autodetect);

	const char *together = config_value(line, "MultipleFiles"), *files = config_value(line, "File");
	files = together ? together : files ? files : config_value(line, "Files");
	/* Shards and MPS only divide the GPUs, and are numbered by them. */
	if (!name || !files || text_equal_nocase(name, "shard") || text_equal_nocase(name, "mps"))
		return 0;
	r = hostlist_expand(files, FILES_MAX - reading->files, &paths);
	reading->files += paths.count;
	if (r == 0)
		r = add_files(reading, line, &paths, text_equal_nocase(name, "gpu"), together);
	if (r == -E2BIG)
		return error_set(error, r, "%.80s is too many files: a node may have %d GPUs, and %d files in all",
				 files, GPUS_MAX, FILES_MAX);
	if (r == -EINVAL)
		return error_set(error, r, "%.80s is no valid list of files", files);
	return r < 0 ? error_system(error, r, "%.80s", files) : 0;
}

int gres_conf_read(const struct scheduler *scheduler, struct gres_conf *ret, struct error *error)
{
	struct reading reading = {.scheduler = scheduler, .conf = ret};
	struct config_reader reader = {
		.root = scheduler->options.root,
		.slurm_conf = scheduler->config,
		.handle = note_node,
		.context = &reading,
	};

	int r = config_read(&reader, scheduler->config, error);
	/* A half-finished edit of another line of the cluster's slurm.conf is no concern of this node. */
	if (r < 0 && !(r == -EBADMSG && ret->node_is_listed))
		return r;
	if (!ret->node_is_listed && *scheduler->own_resources) {
		ret->node_is_listed = true;
		(void)TEXT_COPY(reading.node_gres, scheduler->own_resources);
	}
	r = gres_counts_parse(reading.node_gres, &ret->counts);
	if (r < 0)
		return error_set(error, r, "%s: cannot take Gres= of %s; at most %d GPUs are supported",
				 scheduler->config, scheduler->node, GPUS_MAX);

	/* Slurm takes all the lines for every node before those with NodeName=, wherever they stand. */
	reader.handle = note_resource;
	r = config_read_beside(&reader, "gres.conf", error);
	reading.local_lines = true;
	return r < 0 ? r : config_read_beside(&reader, "gres.conf", error);
}
