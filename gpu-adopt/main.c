#include <stdio.h>
#include <string.h>

#include "base/list.h"
#include "command.h"
#include "config.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char *argv[]);
	const char *summary;
} commands[] = {
	{"enable", command_enable, "Confine SSH logins on this node to their jobs"},
	{"disable", command_disable, "Undo enable"},
	{"doctor", command_doctor, "Say whether logins here are confined, and if not, why and how to mend it"},
	{"status", command_status, "Show which job you are in, and your other jobs here"},
	{"use", command_use, "Send your next logins on this node to one of your jobs"},
	{"connect", command_connect, "Carry an SSH connection from a login node into a job"},
	{"ssh-config", command_ssh_config, "Print the lines that make `ssh JOB.gpu` work"},
	{"inspect", command_inspect, "Show each job's limits, logins and the GPUs that really open"},
	{"gpus", command_gpus, "List the node's GPUs"},
	{"run", command_run, "Run a command to which only some GPUs open"},
};

int command_fail(const struct error *error)
{
	(void)fprintf(stderr, "gpu-adopt: %s\n", error->text);
	return EXIT_FAULT;
}

const char *command_root(char *value)
{
	if (!*value)
		return NULL;
	for (size_t end = strlen(value); end > 0 && value[end - 1] == '/'; end--)
		value[end - 1] = '\0';
	return value;
}

int command_help(int option, const char *help)
{
	(void)fputs(help, option == 'h' ? stdout : stderr);
	return option == 'h' ? EXIT_FINE : EXIT_USAGE;
}

static void list_commands(FILE *stream)
{
	(void)fputs("Usage: gpu-adopt COMMAND [--help]\n\n", stream);
	for (size_t i = 0; i < LENGTH(commands); i++)
		(void)fprintf(stream, "  %-11s %s\n", commands[i].name, commands[i].summary);
	(void)fputs("\n`gpu-adopt --version` prints the version.\n\n"
		    "Examples:\n"
		    "  gpu-adopt enable --dry-run\n"
		    "  gpu-adopt doctor\n\n"
		    "See gpu-adopt(1).\n",
		    stream);
}

int main(int argc, char *argv[])
{
	const char *name = argc > 1 ? argv[1] : "";

	for (size_t i = 0; i < LENGTH(commands); i++)
		if (text_equal(name, commands[i].name))
			return commands[i].run(argc - 1, argv + 1);

	if (text_equal(name, "--version")) {
		puts("gpu-adopt " VERSION);
		return EXIT_FINE;
	}
	if (text_equal(name, "--help") || text_equal(name, "-h")) {
		list_commands(stdout);
		return EXIT_FINE;
	}
	if (*name)
		(void)fprintf(stderr, "gpu-adopt: there is no command \"%s\"\n", name);
	list_commands(stderr);
	return EXIT_USAGE;
}
