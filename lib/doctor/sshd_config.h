/* Finding a keyword in sshd_config, which `sshd -T` cannot place, and cannot tell in an image or to a user. */
#pragma once

#include "base/file.h"

#define SSHD_CONFIG "/etc/ssh/sshd_config"

struct sshd_value {
	char text[256];
	char file[PATH_SIZE]; /* with the root */
	unsigned line;
};

/*
 * The first value that one of the NULL-terminated keywords has outside Match blocks, as sshd takes it.
 * 1 if there is one, 0 if not, or a negative errno if a file that could hold it cannot be read. `file` then names
 * that file, and `text` says why.
 */
int sshd_config_find(const char *root, const char *const keywords[], struct sshd_value *ret);

/* The same in text, which is cut up. The output of `sshd -T` is such text too. */
int sshd_config_parse(const char *root, const char *path, char *text, const char *const keywords[],
		      struct sshd_value *ret);
