/* gpu-adopt ssh-config: the lines for a user's own machine that make `ssh JOB.gpu` work. */
#include <ctype.h>
#include <getopt.h>
#include <netdb.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "command.h"
#include "config.h"
#include "node.h"

static const char help[] = "Usage: gpu-adopt ssh-config [--login HOST] [--suffix WORD] [--port PORT]\n\n"
			   "Run on a login node, it prints lines for the top of ~/.ssh/config on your own machine.\n"
			   "`ssh JOB.gpu` then lands in that job, by id or name, and so do VS Code, scp and rsync.\n\n"
			   "  --login HOST   The name by which your machine reaches this one\n"
			   "  --suffix WORD  In place of \"gpu\", to tell clusters apart\n"
			   "  --port PORT    Where the compute nodes' sshd listens, if not on 22\n\n"
			   "Example:\n"
			   "  ssh login.example.org gpu-adopt ssh-config --login login.example.org\n";

static bool is_plain(const char *word, const char *others)
{
	for (const char *c = word; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(others, *c))
			return false;
	return *word && *word != '-';
}

static void own_name(char *buffer, size_t size)
{
	struct addrinfo *found = NULL;
	struct utsname system;

	uname(&system);
	(void)getaddrinfo(system.nodename, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found);
	(void)text_format(buffer, size, "%s", found && found->ai_canonname ? found->ai_canonname : system.nodename);
	if (found)
		freeaddrinfo(found);
}

static void print_config(const char *login, const char *suffix, const char *port)
{
	const char *user = user_name(getuid());

	printf("# From `gpu-adopt ssh-config`. Put it at the top of ~/.ssh/config; then `ssh JOB.%s`.\n"
	       "Host %s-login\n"
	       "    HostName %s\n"
	       "    User \"%s\"\n"
	       "    # One sign-in here serves every connection.\n"
	       "    ControlMaster auto\n"
	       "    ControlPath ~/.ssh/gpu-adopt-%%C\n"
	       "    ControlPersist 10m\n\n",
	       suffix, suffix, login, user);
	printf("Host *.%s\n"
	       "    User \"%s\"\n"
	       "    ProxyCommand ssh -T %s-login " COMMAND " connect%s%s %%n\n"
	       "    # A pending job is waited for. ControlPersist would hide the message that says so.\n"
	       "    ConnectTimeout 0\n"
	       "    ControlPersist no\n"
	       "    # A shared connection stays in its job, so each alias needs its own.\n"
	       "    ControlPath ~/.ssh/gpu-adopt-%%C\n"
	       "    ServerAliveInterval 30\n",
	       suffix, user, suffix, port ? " --port " : "", port ? port : "");
	printf("    # The next job may be on another node, so the login node vouches for the key each time.\n"
	       "    KnownHostsCommand /usr/bin/env ssh -nT %s-login " COMMAND " connect --host-keys %%n\n"
	       "    HostKeyAlgorithms ^ssh-ed25519\n"
	       "    StrictHostKeyChecking yes\n"
	       "    UserKnownHostsFile /dev/null\n"
	       "    UpdateHostKeys no\n\n",
	       suffix);
	printf("# For settings.json of VS Code. Give each job that you open at the same time a directory of its own,\n"
	       "# or the second window finds the first one's server, and with it the first job's GPUs.\n"
	       "#   \"remote.SSH.connectTimeout\": 1800,\n"
	       "#   \"remote.SSH.serverInstallPath\": {\"dev.%s\": \"~/.vscode-dev\", \"train.%s\": "
	       "\"~/.vscode-train\"}\n"
	       "Host *\n",
	       suffix, suffix);
}

int command_ssh_config(int argc, char *argv[])
{
	static const struct option options[] = {
		{"login", required_argument, NULL, 'l'},
		{"suffix", required_argument, NULL, 's'},
		{"port", required_argument, NULL, 'p'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	const char *login = NULL, *suffix = "gpu", *port = NULL;
	char name[NI_MAXHOST];

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
		if (option == 'l' && is_plain(optarg, "-_.:"))
			login = optarg;
		else if (option == 's' && is_plain(optarg, "-_"))
			suffix = optarg;
		else if (option == 'p' && is_plain(optarg, ""))
			port = optarg;
		else
			return command_help(option, help);
	}
	if (optind < argc)
		return command_help('?', help);
	if (!login)
		own_name(name, sizeof(name));
	print_config(login ? login : name, suffix, port);
	return EXIT_FINE;
}
