#include "login/settings.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/paths.h"

#define SETTINGS_MAX (64 << 10)
#define MILLION UINT64_C(1000000)
#define FENCE_MEBIBYTES_MIN 64 /* a login passes through the fence, and sshd must fit */

enum kind {
	TEXT,
	BOOLEAN,
	CPUS,
	BYTES,
	ACTION,
	LOG_LEVEL,
	NO_EFFECT
};

struct key {
	const char *name;
	enum kind kind;
	size_t offset, size;
	const char *choices;
};

#define KEY(member, kind, choices)                                                                                     \
	{                                                                                                              \
#member, kind, offsetof(struct settings, member), sizeof(((struct settings *)0)->member), choices      \
	}

static const struct key keys[] = {
	KEY(admins, TEXT, "a shorter list"),
	KEY(exempt, TEXT, "a shorter list"),
	KEY(enforce, BOOLEAN, "yes or no"),
	KEY(fence, BOOLEAN, "yes or no"),
	KEY(fence_cpus, CPUS, "a number such as 2 or 0.5, at least 0.1"),
	KEY(fence_memory, BYTES, "a size such as 512M or 2G, at least 64M"),
	KEY(slurm_conf, TEXT, "a shorter path"),
	KEY(pbs_cgroup, TEXT, "a shorter path"),
	KEY(has_task_prolog, BOOLEAN, "yes or no"),
	KEY(action_no_jobs, ACTION, "deny or ignore"),
	KEY(action_unknown, ACTION, "newest, allow or deny"),
	KEY(action_adopt_failure, ACTION, "deny or allow"),
	KEY(action_generic_failure, ACTION, "deny, ignore or allow"),
	KEY(disable_x11, BOOLEAN, "0 or 1"),
	KEY(join_container, BOOLEAN, "true or false"),
	KEY(nodename, TEXT, "a shorter name"),
	KEY(service, TEXT, "a shorter name"),
	{"log_level", LOG_LEVEL, offsetof(struct settings, log_admissions), sizeof(bool), NULL},
	/* Root is always ignored, and nobody is asked about a user's only job. */
	{"ignore_root", NO_EFFECT, 0, 0, NULL},
	{"single_job_skip_rpc", NO_EFFECT, 0, 0, NULL},
};

#define WORD_INDEX(words, value) word_index(words, LENGTH(words), value)

static int word_index(const char *const words[], size_t count, const char *value)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal_nocase(words[i], value))
			return (int)i;
	return -EINVAL;
}

/* A number with up to six decimals, in millionths. No locale has a say in it. */
static int take_millionths(const char **text, uint64_t *ret)
{
	if (text_take_number(text, MILLION, ret) < 0)
		return -EINVAL;
	*ret *= MILLION;
	if (**text != '.')
		return 0;
	for (uint64_t unit = MILLION / 10; isdigit((unsigned char)*++*text); unit /= 10)
		*ret += unit * (uint64_t)(**text - '0');
	return 0;
}

static int store_cpus(const char *value, uint64_t *member)
{
	uint64_t millionths;

	if (take_millionths(&value, &millionths) < 0 || *value || millionths < MILLION / 10)
		return -EINVAL;
	*member = millionths;
	return 0;
}

static int store_bytes(const char *value, uint64_t *member)
{
	static const char *const units[] = {"M", "MB", "MiB", "G", "GB", "GiB", "T", "TB", "TiB"};
	uint64_t millionths;

	if (take_millionths(&value, &millionths) < 0)
		return -EINVAL;
	int unit = WORD_INDEX(units, value + strspn(value, " \t"));
	uint64_t mebibytes = unit < 0 ? 0 : (millionths << (unit / 3 * 10)) / MILLION;
	if (mebibytes < FENCE_MEBIBYTES_MIN)
		return -EINVAL;
	*member = mebibytes << 20;
	return 0;
}

static int store(const struct key *key, const char *value, void *member)
{
	static const char *const booleans[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
	static const char *const below_info[] = {"quiet", "fatal", "error", "0", "1", "2"};
	static const char *const actions[] = {
		[ACTION_DENY] = "deny",
		[ACTION_ALLOW] = "allow",
		[ACTION_IGNORE] = "ignore",
		[ACTION_NEWEST] = "newest",
	};
	int index;

	switch (key->kind) {
	case TEXT:
		return strlen(value) < key->size ? text_format(member, key->size, "%s", value) : -EINVAL;
	case BOOLEAN:
		index = WORD_INDEX(booleans, value);
		if (index >= 0)
			*(bool *)member = index % 2;
		return index;
	case CPUS:
		return store_cpus(value, member);
	case BYTES:
		return store_bytes(value, member);
	case ACTION:
		index = WORD_INDEX(actions, value);
		if (index < 0 || !strstr(key->choices, actions[index]))
			return -EINVAL;
		*(enum action *)member = (enum action)index;
		return 0;
	case LOG_LEVEL:
		*(bool *)member = WORD_INDEX(below_info, value) < 0;
		return 0;
	case NO_EFFECT:
		break;
	}
	return 0;
}

static char *unquote(char *value)
{
	size_t length = strlen(value);

	if (length < 2 || !strchr("\"'", value[0]) || value[length - 1] != value[0])
		return value;
	value[length - 1] = '\0';
	return value + 1;
}

const char *settings_key(size_t index)
{
	return index < LENGTH(keys) ? keys[index].name : NULL;
}

int settings_apply(struct settings *settings, char *assignment, struct error *error)
{
	/* It comes with text copied from a web page, and would become part of a name. */
	if (strstr(assignment, "\xc2\xa0"))
		return error_set(error, EINVAL, "has a no-break space; type a plain one");

	char *value = assignment;
	const char *name = text_trim(strsep(&value, "="));

	for (const struct key *key = keys; key < keys + LENGTH(keys); key++) {
		if (!text_equal_nocase(key->name, name))
			continue;
		if (!value)
			return error_set(error, EINVAL, "%s needs \"=\" and a value", key->name);
		value = unquote(text_trim(value));
		if (store(key, value, (char *)settings + key->offset) < 0)
			return error_set(error, EINVAL, "%s cannot be \"%.40s\"; use %s", key->name, value,
					 key->choices);
		return 0;
	}
	(void)TEXT_APPEND(settings->unknown_keys, "%s%s", *settings->unknown_keys ? ", " : "", name);
	return 0;
}

char *settings_next_line(char **rest, unsigned *number)
{
	if (*number == 0 && *rest && text_after(*rest, "\xef\xbb\xbf")) /* a byte order mark */
		*rest += 3;
	for (char *line; (line = strsep(rest, "\n"));) {
		++*number;
		line = text_trim(strsep(&line, "#"));
		if (*line)
			return line;
	}
	return NULL;
}

static int apply_file(struct settings *settings, const char *path, struct error *error)
{
	CLEANUP(free_text) char *text = NULL;
	struct stat status;
	struct error cause;
	int r = 0;

	if (stat(path, &status) < 0)
		return errno == ENOENT ? 0 : error_system(error, errno, "cannot read %s", path);
	if ((status.st_uid != 0 && status.st_uid != geteuid()) || (status.st_mode & (S_IWGRP | S_IWOTH)))
		return error_set(error, EPERM, "%s must belong to root, and only root may write it", path);
	ssize_t length = file_read(path, SETTINGS_MAX, &text);
	if (length < 0)
		return error_system(error, (int)length, "cannot read %s", path);
	if (strlen(text) != (size_t)length)
		return error_set(error, EINVAL, "%s holds NUL bytes; save it as UTF-8", path);
	if (strchr(text, '\r') && !strchr(text, '\n') && strchr(text, '\r') != text + length - 1)
		return error_set(error, EINVAL, "%s ends its lines with CR alone; save it with LF", path);

	unsigned number = 0;
	for (char *rest = text, *line; (line = settings_next_line(&rest, &number));)
		if (settings_apply(settings, line, &cause) < 0 && r == 0)
			r = error_set(error, EINVAL, "%s:%u: %s", path, number, cause.text);
	return r;
}

/* All of `admins` are groups, so the @ that marks one in `exempt` means nothing there. Within a name it stays. */
static void drop_group_marks(char *list)
{
	char *kept = list;

	for (const char *p = list; *p; p++)
		if (*p != '@' || (kept > list && !strchr(", \t", kept[-1])))
			*kept++ = *p;
	*kept = '\0';
}

int settings_load(struct settings *settings, const char *root, int argc, const char *const argv[], struct error *error)
{
	char path[PATH_SIZE];
	struct error cause;

	*settings = (struct settings){
		.admins = "sudo,wheel",
		.enforce = true,
		.fence = true,
		.fence_cpus = MILLION,
		.fence_memory = UINT64_C(1) << 30,
		.action_unknown = ACTION_NEWEST,
		.join_container = true,
		.log_admissions = true,
		.service = "*",
	};
	int r = TEXT_FORMAT(path, "%s" SETTINGS_FILE, root);
	r = r < 0 ? error_system(error, r, "%s", root) : apply_file(settings, path, error);

	for (int i = 0; i < argc; i++) {
		CLEANUP(free_text) char *argument = strdup(argv[i]);

		if (!argument)
			return error_system(error, ENOMEM, "cannot read the module's arguments");
		if (settings_apply(settings, argument, &cause) < 0 && r == 0)
			r = error_set(error, EINVAL, "module argument %s", cause.text);
	}
	drop_group_marks(settings->admins);
	return r;
}

struct scheduler_options settings_for_scheduler(const struct settings *settings, const char *root)
{
	return (struct scheduler_options){
		.root = root,
		.node = settings->nodename,
		.config = settings->slurm_conf,
		.cgroup_templates = settings->pbs_cgroup,
		.x11 = !settings->disable_x11,
		.namespaces = settings->join_container,
	};
}
