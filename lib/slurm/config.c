#include "slurm/config.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "slurm/hostlist.h"

#define MEBIBYTES_MAX 32
#define INCLUDES_MAX 16384
#define DEPTH_MAX 16
#define BLANKS " \t\r\v\f"

static int read_file(struct config_reader *reader, const char *path, unsigned depth, struct error *error);

const char *config_value(const struct config_line *line, const char *key)
{
	const char *value = NULL;

	FOR_EACH(pair, line)
		if (text_equal_nocase(pair->key, key))
			value = pair->value;
	return value;
}

int config_node_position(const struct config_line *line, const char *key, const char *name, struct error *error)
{
	const char *list = config_value(line, key);
	int r = list ? hostlist_find(list, name) : -ENOENT;

	if (r == -E2BIG)
		return error_set(error, r, "%s=%.80s is too long a list: a range may span %d names, and a list %d", key,
				 list, HOSTLIST_RANGE_MAX, HOSTLIST_NAMES_MAX);
	return r < 0 && r != -ENOENT ? error_set(error, r, "%s=%.80s is no valid list", key, list) : r;
}

/* Takes the next logical line from *rest, in place: comments go first, then continued lines are joined. */
static char *next_line(char **rest, unsigned *number)
{
	char *line = *rest, *out = line;

	for (bool continued = true; continued && *rest; (*number)++) {
		const char *in = strsep(rest, "\n");

		continued = false;
		for (; *in && *in != '#'; in++) {
			if (*in == '\\' && strchr("#", in[1 + strspn(in + 1, BLANKS)]) && in[1] != '#') {
				continued = true;
				break;
			}
			in += *in == '\\';
			*out++ = *in;
		}
	}
	*out = '\0';
	return line;
}

static int split_pairs(char *p, struct config_line *line)
{
	for (p += strspn(p, BLANKS); *p; p += strspn(p, BLANKS)) {
		char *key = p;

		while (isalnum((unsigned char)*p) || *p == '_' || *p == '.')
			p++;
		char *key_end = p;
		p += strspn(p, BLANKS);
		p += *p && strchr("+-*/", *p);
		if (key == key_end || *p++ != '=')
			return -EBADMSG;
		*key_end = '\0';

		p += strspn(p, BLANKS);
		char *value = p, *quote = *p == '"' ? strchr(p + 1, '"') : NULL;
		if (quote && strchr(BLANKS, quote[1])) {
			value++;
			p = quote;
		} else {
			p += strcspn(p, BLANKS);
		}
		if (*p)
			*p++ = '\0';

		struct config_pair *pair = LIST_ADD(line);
		if (!pair)
			return -ENOMEM;
		*pair = (struct config_pair){key, value};
	}
	return 0;
}

static void line_free(struct config_line *line)
{
	free(line->items);
}

static int include(struct config_reader *reader, char *name, unsigned depth, struct error *error)
{
	char path[PATH_SIZE] = "";
	int r = 0;

	name += strspn(name, BLANKS);
	name[strcspn(name, BLANKS)] = '\0';
	/* Slurm expands no pattern. It warns, and reads none of the files. */
	if (strchr(name, '*'))
		return 0;
	if (*name != '/')
		r = TEXT_FORMAT(path, "%.*s", (int)(path_name(reader->slurm_conf) - reader->slurm_conf),
				reader->slurm_conf);
	for (const char *mark; r == 0 && (mark = strstr(name, "%c")); name += mark - name + 2)
		r = TEXT_APPEND(path, "%.*s%s", (int)(mark - name), name, reader->cluster);
	if (r < 0 || TEXT_APPEND(path, "%s", name) < 0)
		return error_set(error, ENAMETOOLONG, "the included file's name is too long");
	if (depth >= DEPTH_MAX)
		return error_set(error, ELOOP, "includes nest over %d deep; see that no file includes itself",
				 DEPTH_MAX);
	if (++reader->includes > INCLUDES_MAX)
		return error_set(error, E2BIG, "there are over %d includes", INCLUDES_MAX);
	return read_file(reader, path, depth + 1, error);
}

static int handle_pairs(struct config_reader *reader, char *text, struct error *error)
{
	CLEANUP(line_free) struct config_line line = {0};
	int r = split_pairs(text, &line);

	if (r < 0)
		return r == -EBADMSG ? error_set(error, r, "expected Key=Value")
				     : error_system(error, r, "cannot read");
	const char *cluster = config_value(&line, "ClusterName");
	if (cluster) {
		(void)TEXT_COPY(reader->cluster, cluster);
		for (char *c = reader->cluster; *c; c++)
			*c = (char)tolower((unsigned char)*c);
	}
	return line.count ? reader->handle(&line, reader->context, error) : 0;
}

static int parse(struct config_reader *reader, const char *path, char *text, unsigned depth, struct error *error)
{
	const size_t keyword = strlen("include");
	int first_failure = 0;

	for (unsigned next = 1; text;) {
		unsigned number = next;
		char *line = next_line(&text, &next);
		struct error cause;

		reader->file = path;
		reader->first = number;
		reader->last = next - 1;
		bool is_include = strncasecmp(line, "include", keyword) == 0 && isspace((unsigned char)line[keyword]);
		int r = is_include ? include(reader, line + keyword, depth, &cause)
				   : handle_pairs(reader, line, &cause);
		if (r >= 0 || (r == -EBADMSG && first_failure))
			continue;
		/* The innermost place is the one to mend; the chain of a loop would only crowd it out. */
		if (is_include && r != -ENOENT && *cause.text == '/')
			*error = cause;
		else
			error_set(error, r, "%s:%u: %s", path, number, cause.text);
		if (r != -EBADMSG)
			return r;
		first_failure = r;
	}
	return first_failure;
}

static int read_file(struct config_reader *reader, const char *path, unsigned depth, struct error *error)
{
	CLEANUP(free_text) char *text = NULL;
	char full[PATH_SIZE];

	int r = TEXT_FORMAT(full, "%s%s", reader->root, path);
	if (r == 0)
		r = (int)file_read(full, (MEBIBYTES_MAX << 20) - reader->bytes, &text);
	if (r == -EFBIG)
		return error_set(error, r, "cannot read %s: a file and its includes may have %d MiB together", full,
				 MEBIBYTES_MAX);
	if (r < 0)
		return error_system(error, r, "cannot read %s", full);
	reader->bytes += (size_t)r;
	return parse(reader, full, text, depth, error);
}

int config_read(struct config_reader *reader, const char *path, struct error *error)
{
	reader->includes = 0;
	reader->bytes = 0;
	return read_file(reader, path, 0, error);
}

int config_read_beside(struct config_reader *reader, const char *name, struct error *error)
{
	char path[PATH_SIZE];

	(void)TEXT_FORMAT(path, "%s%s", reader->root, reader->slurm_conf);
	path_to_parent(path);
	if (TEXT_APPEND(path, "/%s", name) < 0 || !file_exists(path))
		return 0;
	return config_read(reader, path + strlen(reader->root), error);
}
