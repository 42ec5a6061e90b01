#include "doctor/sshd_config.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"

#define MEBIBYTES_MAX 16
#define FILES_MAX 16384
#define DEPTH_MAX 16 /* sshd's own */
#define BLANKS " \t\r\f"

struct search {
	const char *root;
	const char *const *keywords;
	struct sshd_value *found;
	unsigned files, depth;
	size_t bytes;
};

static int read_file(struct search *search, const char *path);

static int fail(const struct search *search, const char *path, int code)
{
	struct sshd_value *found = search->found;

	(void)TEXT_COPY(found->file, path);
	if (search->depth > DEPTH_MAX)
		(void)TEXT_FORMAT(found->text, "includes nest over %d deep; see that no file includes itself",
				  DEPTH_MAX);
	else if (code == -EFBIG)
		(void)TEXT_FORMAT(found->text, "sshd_config and its includes may be %d files, of %d MiB together",
				  FILES_MAX, MEBIBYTES_MAX);
	else
		(void)TEXT_COPY(found->text, strerror(-code));
	return code;
}

static int include(struct search *search, char *patterns)
{
	int r = 0;

	for (const char *pattern; r == 0 && (pattern = text_next(&patterns, BLANKS "\""));) {
		CLEANUP(strings_free) struct strings paths = {0};
		char dir[PATH_SIZE];

		(void)TEXT_FORMAT(dir, "%s%s%s", search->root, *pattern == '/' ? "" : "/etc/ssh/", pattern);
		if (paths_matching(&paths, "%s", dir) < 0)
			return fail(search, dir, -ENOMEM);
		/* A directory that is closed to the caller looks empty to glob(3). */
		path_to_parent(dir);
		if (access(dir, R_OK) < 0 && errno == EACCES)
			return fail(search, dir, -EACCES);
		FOR_EACH(path, &paths)
			if (r == 0)
				r = read_file(search, *path);
	}
	return r;
}

static int parse(struct search *search, const char *path, char *text)
{
	bool in_match = false;

	for (unsigned number = 1; text; number++) {
		char *line = strsep(&text, "\n");

		line = strsep(&line, "#");
		const char *keyword = text_next(&line, BLANKS "=");
		if (!keyword || !line)
			continue;
		char *value = text_trim(line + strspn(line, BLANKS "=\""));
		if (text_equal_nocase(keyword, "Match"))
			in_match = !text_equal_nocase(value, "all");
		if (in_match)
			continue;

		int r = text_equal_nocase(keyword, "Include") ? include(search, value) : 0;
		if (r != 0)
			return r;
		for (const char *const *wanted = search->keywords; *wanted; wanted++) {
			if (!text_equal_nocase(keyword, *wanted))
				continue;
			(void)TEXT_COPY(search->found->text, strsep(&value, "\""));
			(void)TEXT_COPY(search->found->file, path);
			search->found->line = number;
			return 1;
		}
	}
	return 0;
}

static int read_file(struct search *search, const char *path)
{
	CLEANUP(free_text) char *text = NULL;

	if (++search->files > FILES_MAX || search->depth > DEPTH_MAX)
		return fail(search, path, -EFBIG);
	int r = (int)file_read(path, (MEBIBYTES_MAX << 20) - search->bytes, &text);
	if (r < 0)
		return fail(search, path, r);
	search->bytes += (size_t)r;
	search->depth++;
	r = parse(search, path, text);
	search->depth--;
	return r;
}

int sshd_config_find(const char *root, const char *const keywords[], struct sshd_value *ret)
{
	struct search search = {.root = root, .keywords = keywords, .found = ret};
	char path[PATH_SIZE];
	int r = TEXT_FORMAT(path, "%s" SSHD_CONFIG, root);

	return r < 0 ? fail(&search, path, r) : read_file(&search, path);
}

int sshd_config_parse(const char *root, const char *path, char *text, const char *const keywords[],
		      struct sshd_value *ret)
{
	return parse(&(struct search){.root = root, .keywords = keywords, .found = ret}, path, text);
}
