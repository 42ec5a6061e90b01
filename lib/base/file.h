/* Whole files and directories. Nothing here waits on a FIFO or depends on the umask. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/deadline.h"
#include "base/list.h"
#include "base/text.h"

/* Room for any path that we make. The system's PATH_MAX would only waste sshd's stack. */
#define PATH_SIZE 512

/* Reads to the end into a NUL-terminated allocation and returns the length; -EFBIG if there is more than max. */
ssize_t fd_read_all(int fd, size_t max, struct deadline deadline, char **ret);

/* The same for a regular file; -EINVAL for any other kind. */
ssize_t file_read(const char *path, size_t max, char **ret);

int attribute_open(const char *dir, const char *name, int flags);

/* Reads a kernel attribute, dir/name, without its final newline. */
int attribute_read(const char *dir, const char *name, char *buffer, size_t size);

/* Sets a kernel attribute with one write(2). */
int attribute_write(const char *dir, const char *name, const char *format, ...) PRINTF(3, 4);

/* Puts new contents in place so that a reader sees all of the old or all of the new. */
int file_replace(const char *path, mode_t mode, const void *data, size_t size);

/* Writes it all to a descriptor that blocks. */
int fd_write_all(int fd, const char *data, size_t size);

bool file_exists(const char *path);

/* Makes a directory and its missing parents. */
int directory_make(const char *path, mode_t mode);

/* The paths that match a glob(7) pattern, sorted. None is no error. */
int paths_matching(struct strings *ret, const char *format, ...) PRINTF(2, 3);

/* What follows the last slash. */
const char *path_name(const char *path);

/* Cuts off the last slash and what follows. */
void path_to_parent(char *path);

/* Whether path is dir or lies below it. */
bool path_is_within(const char *path, const char *dir);
