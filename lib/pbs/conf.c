#include "pbs/conf.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"

#define CONF_MAX (1 << 20)

/* PBS's start script reads the file as shell, so a value may be exported, quoted or followed by a comment. */
static const char *split_line(char *line, const char **ret_value)
{
	char *value = text_trim(line);

	if (text_after(value, "export "))
		value += strlen("export ");
	const char *key = text_trim(strsep(&value, "="));
	if (!value)
		return "";
	value = text_trim(value);
	const char *ends = *value == '"' ? "\"" : *value == '\'' ? "'" : " \t";
	value += *value == *ends;
	*ret_value = strsep(&value, ends);
	return key;
}

int pbs_conf_read(const char *root, struct pbs_conf *ret, struct error *error)
{
	CLEANUP(free_text) char *text = NULL;
	const char *home = "", *mom_home = "", *value = "";
	char path[PATH_SIZE];

	*ret = (struct pbs_conf){0};
	int r = TEXT_FORMAT(path, "%s" PBS_CONF, root);
	if (r == 0)
		r = (int)file_read(path, CONF_MAX, &text);
	if (r == -ENOENT)
		return error_set(error, ENOPKG, "there is no %s", path);
	if (r < 0)
		return error_system(error, r, "cannot read %s", path);

	char *rest = text + (text_after(text, "\xef\xbb\xbf") ? 3 : 0); /* a byte order mark */
	for (char *line; (line = text_next(&rest, "\r\n"));) {
		const char *key = split_line(line, &value);

		if (text_equal(key, "PBS_HOME"))
			home = value;
		else if (text_equal(key, "PBS_MOM_HOME"))
			mom_home = value;
		else if (text_equal(key, "PBS_EXEC"))
			(void)TEXT_COPY(ret->exec, value);
		else if (text_equal(key, "PBS_MOM_NODE_NAME"))
			(void)TEXT_COPY(ret->node, value);
		else if (text_equal(key, "PBS_START_MOM"))
			ret->starts_mom = *value && !text_equal(value, "0");
	}
	if (TEXT_COPY(ret->home, *mom_home ? mom_home : home) < 0 || *ret->home != '/')
		return error_set(error, EINVAL, "%s gives no absolute path as PBS_HOME", path);
	return 0;
}

int mom_find(const char *home, struct process *ret)
{
	char text[32];
	uint64_t pid;
	uid_t owner;

	/* After a crash the pid may have gone to anyone. */
	if (attribute_read(home, "mom_priv/mom.lock", text, sizeof(text)) < 0 ||
	    text_to_number(text_trim(text), INT_MAX, &pid) < 0 || process_read((pid_t)pid, ret) < 0 ||
	    !text_after(ret->name, "pbs_mom") || process_owner(ret->pid, &owner) < 0 || owner != 0)
		return -ESRCH;
	return 0;
}
