/* What /proc says of other processes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/deadline.h"
#include "base/list.h"

struct pids {
	pid_t *items;
	size_t count;
};

struct process {
	pid_t pid;
	pid_t parent;
	uint64_t started; /* clock ticks since boot; with the pid, it names one process for good */
	char state;
	char name[16]; /* the process's own choice: never to be trusted */
};

int process_read(pid_t pid, struct process *ret);

/* Whether the process that started then still runs under that pid. In doubt, it does. */
bool process_lives(pid_t pid, uint64_t started);

/* Sleeps until that process is gone. */
void process_await_end(pid_t pid, uint64_t started);

/* The real uid. */
int process_owner(pid_t pid, uid_t *ret);

bool process_holds_socket(pid_t pid, uint64_t inode, struct deadline deadline);

/* The NUL-separated strings of /proc/PID/cmdline or /proc/PID/environ. */
int process_strings(pid_t pid, const char *file, struct strings *ret);

/* The value of NAME in a list of NAME=value strings, or NULL. */
const char *environment_find(const struct strings *environment, const char *name);

int pids_of_all(struct pids *ret);
int pids_of_children(pid_t parent, struct pids *ret);

/* Appends the pids that a file lists, such as cgroup.procs. */
int pids_read(const char *path, struct pids *pids);
void pids_free(struct pids *pids);
