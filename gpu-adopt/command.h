/* The subcommands of gpu-adopt, and what they share. Each takes its own name as argv[0]. */
#pragma once

#include "base/error.h"

enum exit_status {
	EXIT_FINE = 0,
	EXIT_FAULT = 1,
	EXIT_USAGE = 2,
};

/* Prints the error on standard error and returns EXIT_FAULT. */
int command_fail(const struct error *error);

/* Prints a subcommand's help: on standard output if the option was 'h', else as bad usage. Returns the exit status. */
int command_help(int option, const char *help);

/* The value of --root, cut of its final slashes. NULL if empty: that is a script's unset variable, not this machine. */
const char *command_root(char *value);

int command_enable(int argc, char *argv[]);
int command_disable(int argc, char *argv[]);
int command_doctor(int argc, char *argv[]);
int command_status(int argc, char *argv[]);
int command_use(int argc, char *argv[]);
int command_connect(int argc, char *argv[]);
int command_ssh_config(int argc, char *argv[]);
int command_inspect(int argc, char *argv[]);
int command_gpus(int argc, char *argv[]);
int command_run(int argc, char *argv[]);
