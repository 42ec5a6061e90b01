/*
 * tamper kill|hang STEP PROGRAM...: becomes the program, which is killed or held just before its STEPth change to the
 * system. /run/lab/tampered then names the system call.
 * tamper bpf COMMAND PROGRAM...: becomes the program, for which that command of bpf(2) fails with ENOMEM.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void fail_bpf(unsigned command)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, command, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOMEM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof(filter) / sizeof(*filter), filter}))
		err(1, "seccomp");
}

static const char *change_of(const struct __ptrace_syscall_info *call)
{
	static const char *const names[] = {
		[SYS_write] = "write", [SYS_clone] = "clone",     [SYS_rename] = "rename",
		[SYS_mkdir] = "mkdir", [SYS_unlink] = "unlink",   [SYS_rmdir] = "rmdir",
		[SYS_mount] = "mount", [SYS_exit_group] = "exit", [SYS_umount2] = "umount",
	};

	if (call->op != PTRACE_SYSCALL_INFO_ENTRY)
		return NULL;
	if (call->entry.nr == SYS_bpf)
		return call->entry.args[0] == BPF_PROG_ATTACH ? "attach" : NULL;
	return call->entry.nr < sizeof(names) / sizeof(*names) ? names[call->entry.nr] : NULL;
}

/* Runs the traced process up to that step. A run of like calls, such as cgroup v1's rules, is one step. */
static const char *run_to(pid_t pid, unsigned step)
{
	const char *last = NULL;
	int status;

	while (waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status)) {
		const bool is_signal = status >> 16 == 0 && WSTOPSIG(status) != (SIGTRAP | 0x80);
		struct __ptrace_syscall_info call = {0};

		ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(call), &call);
		const char *change = change_of(&call);
		if (change && change != last && --step == 0)
			return change;
		last = change ? change : last;
		ptrace(PTRACE_SYSCALL, pid, 0, is_signal ? WSTOPSIG(status) : 0);
	}
	return NULL;
}

/* The tracer is the child, so that the program keeps the pid that its caller knows. */
static void trace_self(unsigned step, bool kills)
{
	const pid_t pid = getpid();
	cpu_set_t one = {0};
	int attached[2];

	/* The two take turns at each system call, and under emulation waking another CPU is slow. */
	CPU_SET((size_t)sched_getcpu(), &one);
	(void)sched_setaffinity(0, sizeof(one), &one);
	if (pipe(attached) < 0)
		err(1, "pipe");
	if (fork() != 0) {
		close(attached[1]);
		(void)!read(attached[0], &(char){0}, 1);
		return;
	}
	if (ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACESYSGOOD) < 0 || ptrace(PTRACE_INTERRUPT, pid, 0, 0) < 0)
		err(1, "ptrace");
	for (int fd = 0; fd <= attached[1]; fd++)
		close(fd);

	const char *change = run_to(pid, step);
	FILE *note = change ? fopen("/run/lab/tampered", "ae") : NULL;
	if (note && fprintf(note, "%s\n", change) > 0 && fclose(note) == 0 && kills)
		kill(pid, SIGKILL);
	waitpid(pid, NULL, __WALL);
	_exit(0);
}

int main(int argc, char *argv[])
{
	if (argc < 4)
		errx(2, "usage: tamper kill|hang|bpf NUMBER PROGRAM...");
	const unsigned number = (unsigned)strtoul(argv[2], NULL, 10);

	if (strcmp(argv[1], "bpf") == 0)
		fail_bpf(number);
	else
		trace_self(number, strcmp(argv[1], "kill") == 0);
	execv(argv[3], argv + 3);
	err(127, "%s", argv[3]);
}
