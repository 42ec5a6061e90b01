/* gpu-adopt connect: a ProxyCommand from a login node into one job. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "command.h"
#include "helpers/connect_agent.h"
#include "login/settings.h"
#include "naming.h"
#include "relay.h"

#define CONTROLLER_MILLISECONDS 60000
#define POLL_SECONDS_MAX 10
#define REMINDER_SECONDS 30

static const char help[] =
	"Usage: gpu-adopt connect [--port PORT] [--host-keys] JOB\n\n"
	"A ProxyCommand for ssh, run on a login node. It finds one of your jobs by id or name, waits until that\n"
	"runs, and connects to its first node in such a way that the login lands in that job.\n"
	"A last part such as \".gpu\" is cut from JOB. `gpu-adopt ssh-config` prints the lines that use it.\n\n"
	"  --port PORT  Where the nodes' sshd listens, if not on 22\n"
	"  --host-keys  Print that node's host keys instead, for KnownHostsCommand\n\n"
	"Example:\n"
	"  ssh -o ProxyCommand='gpu-adopt connect 4711' gpu07\n";

/* connect-agent, running on the job's node. */
struct agent {
	pid_t pid;
	int input;
	FILE *output;
};

static int find_job(const struct scheduler *scheduler, const char *word, struct listing *ret, struct error *error)
{
	CLEANUP(listings_free) struct listings jobs = {0};
	const struct listing *job = NULL;
	const char *dot = strrchr(word, '.');
	char stem[sizeof(ret->name)];

	int r = scheduler_list_jobs(scheduler, deadline_in(CONTROLLER_MILLISECONDS), &jobs, error);
	if (r < 0)
		return r;
	r = naming_find(&jobs, word, &job, error);
	if (r == -ENOENT && dot && TEXT_FORMAT(stem, "%.*s", (int)(dot - word), word) == 0)
		r = naming_find(&jobs, stem, &job, error);
	if (r < 0)
		return r;
	*ret = *job;
	return 0;
}

static int await_job(const struct scheduler *scheduler, const char *word, struct listing *ret, struct error *error)
{
	for (int waited = 0, told = -REMINDER_SECONDS, pause = 1;; waited += pause, pause += pause < POLL_SECONDS_MAX) {
		int r = find_job(scheduler, word, ret, error);

		if (r < 0 || ret->state == JOB_RUNNING)
			return r;
		if (waited - told >= REMINDER_SECONDS) {
			(void)fprintf(stderr, "gpu-adopt: job %s is %s; waiting for it to run (%d s so far)\n", ret->id,
				      ret->state == JOB_SUSPENDED ? "suspended" : "pending", waited);
			told = waited;
		}
		/* The client's greeting is left unread, so only its leaving ends the wait. */
		if (deadline_wait(deadline_in(pause * 1000), STDIN_FILENO, POLLRDHUP) >= 0)
			return error_set(error, ECANCELED, "the client has gone");
	}
}

static int agent_start(struct agent *agent, struct route *route, char *arguments, struct error *error)
{
	CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	struct strings *argv = &route->command;
	int input[2], output[2];

	posix_spawn_file_actions_init(&actions);
	int r = strings_add(argv, HELPER("connect-agent"));
	for (const char *word; r == 0 && (word = text_next(&arguments, " "));)
		r = strings_add(argv, word);
	if (r < 0 || !LIST_ADD(argv) || pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0)
		return error_system(error, errno, "cannot run %s", argv->items[0]);
	agent->input = input[1];
	agent->output = fdopen(output[0], "r");

	r = agent->output ? posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO) : errno;
	if (r == 0)
		r = posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
	if (r == 0)
		r = posix_spawnp(&agent->pid, argv->items[0], &actions, NULL, argv->items, environ);
	close(input[0]);
	close(output[1]);
	return r == 0 ? 0 : error_system(error, r, "cannot run %s", argv->items[0]);
}

/* What follows the prefix in the agent's next such line, or NULL once it has ended. */
static const char *agent_read(const struct agent *agent, const char *prefix, char **line)
{
	for (size_t size = 0; free_text(line), getline(line, &size, agent->output) > 0; size = 0)
		if (text_after(*line, prefix))
			return text_after(*line, prefix);
	return NULL;
}

static bool agent_ended_well(struct agent *agent)
{
	int status = -1;

	waitpid(agent->pid, &status, 0);
	agent->pid = 0;
	return status == 0;
}

static void agent_end(struct agent *agent)
{
	close_fd(&agent->input);
	close_file(&agent->output);
	if (agent->pid > 0)
		kill(agent->pid, SIGTERM);
}

static int print_host_keys(const struct listing *job, struct route *route, struct error *error)
{
	CLEANUP(agent_end) struct agent agent = {.input = -1};
	CLEANUP(free_text) char *line = NULL;
	char arguments[] = "keys";

	int r = agent_start(&agent, route, arguments, error);
	if (r < 0)
		return r;
	for (const char *key; (key = agent_read(&agent, AGENT_KEY, &line));)
		printf("* %s", key);
	return agent_ended_well(&agent) ? 0 : error_set(error, EIO, "cannot get the host keys of %s", job->node);
}

/* The bytes go straight to the node's sshd. Only the word of which job is meant goes through the scheduler. */
static int carry(const struct listing *job, struct route *route, const char *port, struct error *error)
{
	CLEANUP(relay_end) struct relay relay = {.socket = -1};
	CLEANUP(agent_end) struct agent agent = {.input = -1};
	CLEANUP(free_text) char *line = NULL;
	char endpoints[CONNECTION_TEXT_SIZE], arguments[JOB_ID_SIZE + sizeof(endpoints)];
	struct connection connection;

	int r = relay_open(&relay, route->address, port, error);
	if (r < 0)
		return r;
	r = connection_of_socket(relay.socket, &connection);
	if (r < 0)
		return error_system(error, r, "lost the connection to %s", job->node);
	(void)TEXT_FORMAT(arguments, "%s %s", job->id, connection_format(&connection, endpoints));
	r = agent_start(&agent, route, arguments, error);
	if (r < 0)
		return r;
	if (!agent_read(&agent, AGENT_READY, &line))
		return error_set(error, EIO, "cannot reach job %s on %s", job->id, job->node);

	r = relay_run(&relay, fileno(agent.output), error);
	if (r <= 0)
		return r;
	/* With its ticket gone, the login could land in another job. */
	if (!agent_ended_well(&agent))
		return error_set(error, ESRCH, "job %s ended, or lost its step, during the login", job->id);
	return relay_run(&relay, -1, error);
}

static int connect_to(const char *word, const char *port, bool keys_only, struct error *error)
{
	CLEANUP(route_free) struct route route = {0};
	struct scheduler scheduler;
	struct settings settings;
	struct listing job;

	/* On a login node only slurm_conf matters, so a slip elsewhere in the file does not. */
	(void)settings_load(&settings, "", 0, NULL, error);
	const struct scheduler_options options = settings_for_scheduler(&settings, "");
	scheduler_open_client(&scheduler, &options);

	int r = await_job(&scheduler, word, &job, error);
	if (r == 0)
		r = scheduler_route_to_job(&scheduler, &job, deadline_in(CONTROLLER_MILLISECONDS), &route, error);
	if (r < 0)
		return r;
	return keys_only ? print_host_keys(&job, &route, error) : carry(&job, &route, port, error);
}

int command_connect(int argc, char *argv[])
{
	static const struct option options[] = {
		{"port", required_argument, NULL, 'p'},
		{"host-keys", no_argument, NULL, 'k'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	const char *port = "22";
	bool keys_only = false;
	struct error error;

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
		if (option == 'p')
			port = optarg;
		else if (option == 'k')
			keys_only = true;
		else
			return command_help(option, help);
	}
	if (argc - optind != 1)
		return command_help('?', help);
	return connect_to(argv[optind], port, keys_only, &error) < 0 ? command_fail(&error) : EXIT_FINE;
}
