#include "pbs/layout.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"

/* 20.0 and later, 19.1, and 18.1 */
#define OPENPBS_TEMPLATES "pbs_jobs.service/jobid/%j,pbspro.slice/pbspro-%e.slice,pbspro/%j"

static void append_as_unit_name(char path[PATH_SIZE], const char *id)
{
	for (const unsigned char *c = (const unsigned char *)id; *c; c++)
		(void)text_append(path, PATH_SIZE, isalnum(*c) || strchr("_.", *c) ? "%c" : "\\x%02x", *c);
}

/* 1 if the path tells this job from every other, 0 if it could be another subjob's too. */
static int expand(const char *template, const char *id, char path[PATH_SIZE])
{
	const int digits = (int)strspn(id, "0123456789");
	const char *after_bracket = id + digits + 1;
	uint64_t index = 0;
	bool is_subjob = id[digits] == '[' && text_take_number(&after_bracket, UINT32_MAX, &index) == 0;
	bool names_job = false, names_subjob = false;

	path[0] = '\0';
	for (const char *p = template; *p; p++) {
		if (*p != '%') {
			(void)text_append(path, PATH_SIZE, "%c", *p);
			continue;
		}
		p++;
		if (*p == 'j')
			(void)text_append(path, PATH_SIZE, "%s", id);
		else if (*p == 'e')
			append_as_unit_name(path, id);
		else if (*p == 'n')
			(void)text_append(path, PATH_SIZE, "%.*s", digits, id);
		else if (*p == 'i' || *p == 'I')
			(void)text_append(path, PATH_SIZE, "%" PRIu64, index + (*p == 'I'));
		else
			return -EINVAL;
		names_job |= *p != 'i' && *p != 'I';
		names_subjob |= *p != 'n';
	}
	if (!names_job || strstr(template, "..") || strlen(path) == PATH_SIZE - 1)
		return -EINVAL;
	return !is_subjob || names_subjob;
}

int layout_paths(const char *templates, const char *job_id, struct strings *ret, struct error *error)
{
	char all[PATH_SIZE + sizeof(OPENPBS_TEMPLATES)], path[PATH_SIZE];

	(void)TEXT_FORMAT(all, "%s,%s", templates, OPENPBS_TEMPLATES);
	for (char *rest = all, *template; (template = text_next(&rest, ", \t"));) {
		const char *below_mount = text_after(template, "/sys/fs/cgroup/");
		const char *relative = below_mount ? below_mount : template + strspn(template, "/");
		int r = expand(relative, job_id, path);

		if (r < 0)
			return error_set(error, EINVAL,
					 "pbs_cgroup cannot be \"%.100s\"; use a path with %%j, %%e or %%n, "
					 "and perhaps %%i or %%I",
					 template);
		for (size_t end = strlen(path); path[end - 1] == '/'; end--)
			path[end - 1] = '\0';
		if (r > 0 && strings_add(ret, path) < 0)
			return error_system(error, ENOMEM, "cannot list the job's cgroups");
	}
	return 0;
}
