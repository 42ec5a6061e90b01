/*
 * Linked into a copy of the module: each function of libc and libpam that it calls and that can fail. check_injected.sh
 * sees that none is missing from here and pretend_kernel.c.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pwd.h>
#include <security/pam_appl.h>
#include <security/pam_ext.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/list.h"
#include "base/text.h"
#include "fault.h"

struct fault *injected_fault;

bool fault_strikes(const char *function, int code)
{
	struct fault *fault = injected_fault;
	char word[sizeof(fault->function) + 2];

	if (!fault)
		return false;
	(void)TEXT_FORMAT(word, " %s ", function);
	if (!strstr(fault->called, word) && TEXT_APPEND(fault->called, "%s", word) < 0)
		abort();

	const bool is_due = text_equal(function, fault->function) && ++fault->calls == fault->nth;
	if (!is_due && !(fault->struck && fault->lasts))
		return false;
	fault->struck = true;
	errno = code;
	return true;
}

void *real_function(const char *name)
{
	const int before = errno;
	void *function = dlsym(RTLD_DEFAULT, name);

	if (!function)
		abort();
	errno = before;
	return function;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
#define FAILS(type, name, parameters, arguments, failure, code)                                                        \
	type name parameters                                                                                           \
	{                                                                                                              \
		return fault_strikes(#name, code) ? (failure) : REAL(name) arguments;                                  \
	}

/* These let go of what they are given even when they fail. */
#define FAILS_AFTERWARDS(name, type)                                                                                   \
	int name(type a)                                                                                               \
	{                                                                                                              \
		int r = REAL(name)(a);                                                                                 \
		return fault_strikes(#name, EIO) ? -1 : r;                                                             \
	}

/* clang-format off */
FAILS(void *, malloc, (size_t a), (a), NULL, ENOMEM)
FAILS(void *, calloc, (size_t a, size_t b), (a, b), NULL, ENOMEM)
FAILS(void *, realloc, (void *a, size_t b), (a, b), NULL, ENOMEM)
FAILS(void *, reallocarray, (void *a, size_t b, size_t c), (a, b, c), NULL, ENOMEM)
FAILS(char *, strdup, (const char *a), (a), NULL, ENOMEM)
FAILS(int, vasprintf, (char **a, const char *b, va_list c), (a, b, c), -1, ENOMEM)
FAILS(FILE *, open_memstream, (char **a, size_t *b), (a, b), NULL, ENOMEM)
FAILS(ssize_t, getline, (char **a, size_t *b, FILE *c), (a, b, c), -1, ENOMEM)
FAILS(ssize_t, __getdelim, (char **a, size_t *b, int c, FILE *d), (a, b, c, d), -1, ENOMEM)
FAILS(int, glob64, (const char *a, int b, int (*c)(const char *, int), glob64_t *d), (a, b, c, d), GLOB_NOSPACE, ENOMEM)

FAILS(DIR *, opendir, (const char *a), (a), NULL, EMFILE)
FAILS(struct dirent64 *, readdir64, (DIR *a), (a), NULL, EIO)
FAILS(int, mkostemp64, (char *a, int b), (a, b), -1, ENOSPC)
FAILS(ssize_t, read, (int a, void *b, size_t c), (a, b, c), -1, EIO)
FAILS(ssize_t, pread64, (int a, void *b, size_t c, off64_t d), (a, b, c, d), -1, EIO)
FAILS(ssize_t, write, (int a, const void *b, size_t c), (a, b, c), -1, ENOSPC)
FAILS(int, vdprintf, (int a, const char *b, va_list c), (a, b, c), -1, ENOMEM)
FAILS(int, fstat64, (int a, struct stat64 *b), (a, b), -1, ENOMEM)
FAILS(int, fstatat64, (int a, const char *b, struct stat64 *c, int d), (a, b, c, d), -1, ENOMEM)
FAILS(int, faccessat, (int a, const char *b, int c, int d), (a, b, c, d), -1, ENOMEM)
FAILS(ssize_t, readlink, (const char *a, char *b, size_t c), (a, b, c), -1, ENOMEM)
FAILS(ssize_t, readlinkat, (int a, const char *b, char *c, size_t d), (a, b, c, d), -1, ENOMEM)
FAILS(int, mkdir, (const char *a, mode_t b), (a, b), -1, ENOSPC)
FAILS(int, chmod, (const char *a, mode_t b), (a, b), -1, EROFS)
FAILS(int, fchmod, (int a, mode_t b), (a, b), -1, EROFS)
FAILS(int, fchdir, (int a), (a), -1, EIO)
FAILS(int, rename, (const char *a, const char *b), (a, b), -1, ENOSPC)
FAILS(int, symlink, (const char *a, const char *b), (a, b), -1, ENOSPC)
FAILS(int, unlink, (const char *a), (a), -1, EROFS)
FAILS_AFTERWARDS(close, int)
FAILS_AFTERWARDS(closedir, DIR *)
FAILS_AFTERWARDS(fclose, FILE *)

FAILS(int, socket, (int a, int b, int c), (a, b, c), -1, EMFILE)
FAILS(int, bind, (int a, __CONST_SOCKADDR_ARG b, socklen_t c), (a, b, c), -1, ENOMEM)
FAILS(int, listen, (int a, int b), (a, b), -1, ENOMEM)
FAILS(int, connect, (int a, __CONST_SOCKADDR_ARG b, socklen_t c), (a, b, c), -1, ENOMEM)
FAILS(int, getpeername, (int a, __SOCKADDR_ARG b, socklen_t *c), (a, b, c), -1, ENOBUFS)
FAILS(int, getsockname, (int a, __SOCKADDR_ARG b, socklen_t *c), (a, b, c), -1, ENOBUFS)
FAILS(int, shutdown, (int a, int b), (a, b), -1, ENOTCONN)
FAILS(int, getsockopt, (int a, int b, int c, void *d, socklen_t *e), (a, b, c, d, e), -1, ENOBUFS)
FAILS(ssize_t, send, (int a, const void *b, size_t c, int d), (a, b, c, d), -1, ENOBUFS)
FAILS(ssize_t, sendmsg, (int a, const struct msghdr *b, int c), (a, b, c), -1, ENOBUFS)
FAILS(ssize_t, recv, (int a, void *b, size_t c, int d), (a, b, c, d), -1, ENOMEM)
FAILS(ssize_t, recvmsg, (int a, struct msghdr *b, int c), (a, b, c), -1, ENOMEM)
FAILS(int, poll, (struct pollfd *a, nfds_t b, int c), (a, b, c), -1, ENOMEM)

FAILS(int, pipe2, (int a[2], int b), (a, b), -1, EMFILE)
FAILS(int, dup2, (int a, int b), (a, b), -1, EMFILE)
FAILS(pid_t, setsid, (void), (), -1, EPERM)
FAILS(int, execve, (const char *a, char *const b[], char *const c[]), (a, b, c), -1, ENOMEM)
FAILS(pid_t, waitpid, (pid_t a, int *b, int c), (a, b, c), -1, ECHILD)
FAILS(int, kill, (pid_t a, int b), (a, b), -1, EPERM)

FAILS(int, fgetpwent_r, (FILE *a, struct passwd *b, char *c, size_t d, struct passwd **e), (a, b, c, d, e), (*e = NULL, EIO), EIO)
FAILS(int, getpwnam_r, (const char *a, struct passwd *b, char *c, size_t d, struct passwd **e), (a, b, c, d, e), (*e = NULL, EIO), EIO)
FAILS(int, getpwuid_r, (uid_t a, struct passwd *b, char *c, size_t d, struct passwd **e), (a, b, c, d, e), (*e = NULL, EIO), EIO)
FAILS(int, pam_putenv, (pam_handle_t *a, const char *b), (a, b), PAM_BUF_ERR, ENOMEM)
/* clang-format on */

pid_t fork(void)
{
	struct fault *fault = injected_fault;
	pid_t pid = fault_strikes("fork", EAGAIN) ? -1 : REAL(fork)();

	if (pid > 0 && fault && fault->child_count < LENGTH(fault->children))
		fault->children[fault->child_count++] = pid;
	return pid;
}

/* The disk is not waited for. */
int fsync(int fd)
{
	(void)fd;
	return fault_strikes("fsync", EIO) ? -1 : 0;
}

int fcntl64(int fd, int command, ...)
{
	va_list arguments;

	va_start(arguments, command);
	void *argument = va_arg(arguments, void *);
	va_end(arguments);
	return fault_strikes("fcntl64", ENOLCK) ? -1 : REAL(fcntl64)(fd, command, argument);
}

int pam_prompt(pam_handle_t *pamh, int style, char **response, const char *format, ...)
{
	va_list arguments;

	if (fault_strikes("pam_prompt", ENOMEM))
		return PAM_BUF_ERR;
	va_start(arguments, format);
	int r = pam_vprompt(pamh, style, response, format, arguments);
	va_end(arguments);
	return r;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
