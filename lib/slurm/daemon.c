#include "slurm/daemon.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"

/* Anyone can give a process this name, and sudo can be started under it, so go by the program that root runs. */
static bool is_slurmd(pid_t pid, char *program, size_t size)
{
	char link[64];
	uid_t owner;

	if (process_owner(pid, &owner) < 0 || owner != 0)
		return false;
	(void)TEXT_FORMAT(link, "/proc/%d/exe", pid);
	ssize_t length = readlink(link, program, size - 1);
	if (length < 0)
		return errno == EACCES && geteuid() != 0; /* a user's `status` cannot look, and risks nothing */
	program[length] = '\0';

	char *upgraded = strstr(program, " (deleted)");
	if (upgraded)
		*upgraded = '\0';
	return text_after(path_name(program), "slurmd"); /* Debian's is slurmd-wlm */
}

static void read_options(const struct strings *arguments, struct slurmd *slurmd)
{
	for (size_t i = 1; i < arguments->count; i++) {
		const char *argument = arguments->items[i];

		slurmd->configless |= text_after(argument, "--conf-server") != NULL;
		/* A dynamic node's line of slurm.conf comes with --conf. No other argument holds this. */
		const char *gres = strcasestr(argument, "Gres=");
		if (gres) {
			gres += strlen("Gres=");
			gres += *gres == '"';
			(void)TEXT_FORMAT(slurmd->gres, "%.*s", (int)strcspn(gres, "\" \t"), gres);
		}
		if (argument[0] != '-' || argument[1] == '-')
			continue;
		/* Letters may run together, as in -DNgpu1. The first that takes a value ends them. */
		const char *option = argument + strcspn(argument, "dFfLNn");
		if (!*option || *option == 'F' || (!option[1] && ++i == arguments->count))
			continue;
		const char *value = option[1] ? option + 1 : arguments->items[i];
		if (*option == 'f')
			(void)TEXT_COPY(slurmd->config, value);
		else if (*option == 'N')
			(void)TEXT_COPY(slurmd->node, value);
	}
}

static int describe(struct slurmd *slurmd)
{
	CLEANUP(strings_free) struct strings arguments = {0}, environment = {0};
	int r = process_strings(slurmd->process.pid, "cmdline", &arguments);

	if (r == 0 && geteuid() == 0)
		r = process_strings(slurmd->process.pid, "environ", &environment);
	if (r < 0)
		return r;
	const char *config = environment_find(&environment, "SLURM_CONF");
	(void)TEXT_COPY(slurmd->config, config ? config : "");
	read_options(&arguments, slurmd);
	return 0;
}

int slurmd_find(const char *node, struct slurmd *ret)
{
	CLEANUP(pids_free) struct pids pids = {0};
	int r = pids_of_all(&pids);

	if (r < 0)
		return r;
	*ret = (struct slurmd){0};
	FOR_EACH(pid, &pids) {
		struct slurmd found = {0};

		if (process_read(*pid, &found.process) < 0 || !text_equal(found.process.name, "slurmd") ||
		    !is_slurmd(*pid, found.program, sizeof(found.program)) || describe(&found) < 0)
			continue;
		if (*node && *found.node && !text_equal(node, found.node))
			continue;
		/* Its forks carry its name until they exec. */
		if (!ret->process.pid || found.process.started < ret->process.started)
			*ret = found;
	}
	return ret->process.pid ? 0 : -ESRCH;
}
