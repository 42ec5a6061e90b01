#include "base/process.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/file.h"

#define PROC_FILE_MAX (32 << 20)

static ssize_t read_proc_file(pid_t pid, const char *file, char **ret)
{
	char path[64];

	(void)TEXT_FORMAT(path, "/proc/%d/%s", pid, file);
	return file_read(path, PROC_FILE_MAX, ret);
}

int process_read(pid_t pid, struct process *ret)
{
	enum {
		STATE = 3,
		PARENT = 4,
		STARTED = 22
	}; /* fields of stat, as proc(5) counts them */
	CLEANUP(free_text) char *text = NULL;
	uint64_t parent = 0;

	ssize_t r = read_proc_file(pid, "stat", &text);
	if (r < 0)
		return (int)r;

	/* The name may hold anything, brackets too. */
	char *name = strchr(text, '('), *rest = strrchr(text, ')');
	if (!name || !rest)
		return -EBADMSG;
	*rest++ = '\0';
	*ret = (struct process){.pid = pid};
	(void)TEXT_COPY(ret->name, name + 1);

	const char *field;
	for (int i = STATE; (field = text_next(&rest, " ")); i++) {
		if (i == STATE)
			ret->state = *field;
		else if (i == PARENT && text_to_number(field, INT_MAX, &parent) == 0)
			ret->parent = (pid_t)parent;
		else if (i == STARTED)
			return text_to_number(field, UINT64_MAX, &ret->started);
	}
	return -EBADMSG;
}

bool process_lives(pid_t pid, uint64_t started)
{
	struct process process;
	int r = process_read(pid, &process);

	if (r < 0)
		return r != -ENOENT && r != -ESRCH;
	return process.started == started && process.state != 'Z';
}

void process_await_end(pid_t pid, uint64_t started)
{
	/* Before Linux 5.3 there is no pidfd. poll(2) ignores a negative descriptor, which leaves the time-out. */
	CLEANUP(close_fd) int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	while (process_lives(pid, started))
		(void)deadline_wait(deadline_in(fd < 0 ? 500 : 60000), fd, POLLIN);
}

int process_owner(pid_t pid, uid_t *ret)
{
	CLEANUP(free_text) char *text = NULL;
	uint64_t uid;

	ssize_t r = read_proc_file(pid, "status", &text);
	if (r < 0)
		return (int)r;
	const char *value = strstr(text, "\nUid:\t");
	if (!value)
		return -EBADMSG;
	value += strlen("\nUid:\t");
	if (text_take_number(&value, UINT32_MAX, &uid) < 0)
		return -EBADMSG;
	*ret = (uid_t)uid;
	return 0;
}

bool process_holds_socket(pid_t pid, uint64_t inode, struct deadline deadline)
{
	char path[64], wanted[32], target[sizeof(wanted)];

	(void)TEXT_FORMAT(path, "/proc/%d/fd", pid);
	(void)TEXT_FORMAT(wanted, "socket:[%" PRIu64 "]", inode);
	CLEANUP(close_dir) DIR *dir = opendir(path);
	for (const struct dirent *entry; dir && deadline_left(deadline) > 0 && (entry = readdir(dir));) {
		ssize_t length = readlinkat(dirfd(dir), entry->d_name, target, sizeof(target));

		if (length == (ssize_t)strlen(wanted) && memcmp(target, wanted, (size_t)length) == 0)
			return true;
	}
	return false;
}

int process_strings(pid_t pid, const char *file, struct strings *ret)
{
	CLEANUP(free_text) char *text = NULL;
	ssize_t length = read_proc_file(pid, file, &text);

	if (length < 0)
		return (int)length;
	for (const char *p = text; p < text + length; p += strlen(p) + 1)
		if (strings_add(ret, p) < 0)
			return -ENOMEM;
	return 0;
}

const char *environment_find(const struct strings *environment, const char *name)
{
	FOR_EACH(entry, environment) {
		const char *rest = text_after(*entry, name);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}

/* Appends the text if it is a pid. A process of another pid namespace reads as 0, and is left out. */
static int pids_add(struct pids *pids, const char *text)
{
	uint64_t number;

	if (text_to_number(text, INT_MAX, &number) < 0 || number == 0)
		return 0;
	pid_t *pid = LIST_ADD(pids);
	if (!pid)
		return -ENOMEM;
	*pid = (pid_t)number;
	return 0;
}

int pids_of_all(struct pids *ret)
{
	CLEANUP(close_dir) DIR *proc = opendir("/proc");

	if (!proc)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(proc));)
		if (pids_add(ret, entry->d_name) < 0)
			return -ENOMEM;
	return 0;
}

int pids_of_children(pid_t parent, struct pids *ret)
{
	CLEANUP(strings_free) struct strings threads = {0};
	int r = paths_matching(&threads, "/proc/%d/task/*/children", parent);

	if (r < 0)
		return r;
	FOR_EACH(path, &threads)
		if (pids_read(*path, ret) == -ENOMEM)
			return -ENOMEM;
	return 0;
}

int pids_read(const char *path, struct pids *pids)
{
	CLEANUP(free_text) char *text = NULL;
	ssize_t r = file_read(path, PROC_FILE_MAX, &text);

	if (r < 0)
		return (int)r;
	for (char *rest = text, *word; (word = text_next(&rest, " \n"));)
		if (pids_add(pids, word) < 0)
			return -ENOMEM;
	return 0;
}

void pids_free(struct pids *pids)
{
	free(pids->items);
	*pids = (struct pids){0};
}
