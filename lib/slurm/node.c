/* Finding slurm.conf, this node's name and slurmd's spool directory. */
#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "slurm/backend.h"
#include "slurm/config.h"
#include "slurm/daemon.h"
#include "slurm/hostlist.h"

#define CONFIGLESS_DIR "/run/slurm/conf"
#define MEMO_FILE STATE_DIR "/slurmd"
#define MEMO_FORMAT 0x6d656d33

/* What was found for one run of slurmd. It keeps slurm.conf, which can be long, off the path of a login. */
struct memo {
	uint32_t format;
	uint8_t node_was_given, config_was_given; /* not bool, for which a damaged file could hold no valid value */
	uint8_t accounts_by_cgroup, sets_limits, prolog_in_job;
	char node[128], config[PATH_SIZE], spool[PATH_SIZE], gres[256];
	pid_t daemon;
	uint64_t daemon_started;
};

struct search {
	struct memo *memo;
	char hosts[3][128]; /* what this machine may be called in slurm.conf, best first */
	size_t best;        /* which of them memo->node was found by */
	bool node_is_given;
	char hostname[128]; /* the node's NodeHostname */
};

/* The name at a position of the host list under a key. */
static int name_at(const struct config_line *line, const char *key, int position, char *buffer, size_t size)
{
	return hostlist_at(config_value(line, key), (size_t)position, buffer, size);
}

static int note_line(const struct config_line *line, void *context, struct error *error)
{
	struct search *search = context;
	struct memo *memo = search->memo;
	const char *spool = config_value(line, "SlurmdSpoolDir"), *flags = config_value(line, "PrologFlags");
	const char *gatherer = config_value(line, "JobAcctGatherType"),
		   *launch = config_value(line, "LaunchParameters");

	if (spool)
		(void)TEXT_COPY(memo->spool, spool);
	if (gatherer)
		memo->accounts_by_cgroup = strcasestr(gatherer, "cgroup") != NULL;
	if (flags)
		memo->prolog_in_job = strcasestr(flags, "RunInJob") != NULL;
	if (launch)
		memo->sets_limits = strcasestr(launch, "ulimit_pam_adopt") != NULL;
	if (!text_equal_nocase(line->items[0].key, "NodeName"))
		return 0;

	const char *host_key = config_value(line, "NodeHostname") ? "NodeHostname" : "NodeName";
	if (search->node_is_given) {
		int position = config_node_position(line, "NodeName", memo->node, error);

		if (position >= 0)
			(void)name_at(line, host_key, position, search->hostname, sizeof(search->hostname));
		return 0;
	}
	for (size_t i = 0; i < search->best; i++) {
		int position = config_node_position(line, host_key, search->hosts[i], error);

		if (position < 0)
			position = config_node_position(line, "NodeAddr", search->hosts[i], error);
		if (position >= 0 && name_at(line, "NodeName", position, memo->node, sizeof(memo->node)) == 0) {
			(void)name_at(line, host_key, position, search->hostname, sizeof(search->hostname));
			search->best = i;
		}
	}
	return 0;
}

static void replace_first(char path[PATH_SIZE], const char *mark, const char *value)
{
	char old[PATH_SIZE];

	(void)TEXT_COPY(old, path);
	const char *at = strstr(old, mark);
	if (at)
		(void)text_format(path, PATH_SIZE, "%.*s%s%s", (int)(at - old), old, value, at + strlen(mark));
}

static int read_config(const char *root, struct memo *memo, struct error *error)
{
	struct search search = {.memo = memo, .hosts[2] = "localhost", .best = 3, .node_is_given = *memo->node};
	struct config_reader reader = {
		.root = root, .slurm_conf = memo->config, .handle = note_line, .context = &search};
	struct utsname system;

	uname(&system);
	(void)TEXT_FORMAT(search.hosts[0], "%.*s", (int)strcspn(system.nodename, "."), system.nodename);
	(void)TEXT_COPY(search.hosts[1], system.nodename);
	(void)TEXT_COPY(search.hostname, search.hosts[0]);
	if (!search.node_is_given)
		(void)TEXT_COPY(memo->node, search.hosts[0]);
	(void)TEXT_COPY(memo->spool, "/var/spool/slurmd");

	/* A slip in a line that we have no use for must not shut out the users whose jobs are running. */
	int r = config_read(&reader, memo->config, error);
	if (r < 0 && r != -EBADMSG)
		return r;
	replace_first(memo->spool, "%h", search.hostname);
	replace_first(memo->spool, "%n", memo->node);
	return 0;
}

static int find_config(const char *root, const struct slurmd *slurmd, char config[PATH_SIZE])
{
	char beside_program[PATH_SIZE], full[PATH_SIZE];

	/* A Slurm built with --prefix=DIR has DIR/sbin/slurmd and DIR/etc/slurm.conf. */
	(void)TEXT_COPY(beside_program, slurmd->program);
	path_to_parent(beside_program);
	path_to_parent(beside_program);
	(void)TEXT_APPEND(beside_program, "/etc");

	const char *const dirs[] = {slurmd->configless ? CONFIGLESS_DIR : beside_program,
				    "/etc/slurm",
				    "/etc/slurm-llnl",
				    CONFIGLESS_DIR,
				    "/usr/local/etc",
				    "/opt/slurm/etc"};
	for (size_t i = 0; i < LENGTH(dirs); i++)
		if (TEXT_FORMAT(full, "%s%s/slurm.conf", root, dirs[i]) == 0 && file_exists(full))
			return text_format(config, PATH_SIZE, "%s/slurm.conf", dirs[i]);
	return -ENOENT;
}

static int discover(const struct scheduler_options *options, const struct slurmd *slurmd, struct memo *memo,
		    struct error *error)
{
	*memo = (struct memo){
		.format = MEMO_FORMAT, .daemon = slurmd->process.pid, .daemon_started = slurmd->process.started};
	(void)TEXT_COPY(memo->gres, slurmd->gres);
	memo->node_was_given = *options->node != '\0';
	memo->config_was_given = *options->config != '\0';
	(void)TEXT_COPY(memo->node, *options->node ? options->node : slurmd->node);
	(void)TEXT_COPY(memo->config, *options->config ? options->config : slurmd->config);
	if (!*memo->config && find_config(options->root, slurmd, memo->config) < 0)
		return error_set(error, ENOPKG,
				 "%s, and there is no slurm.conf in the usual places; "
				 "if it is elsewhere, set slurm_conf in " SETTINGS_FILE,
				 memo->daemon ? "slurmd is running" : "slurmd is not running");
	return read_config(options->root, memo, error);
}

/* What one caller was told, as by --node, is no answer for another who wants to find out. */
static bool answers(const char *given, const char *remembered, bool was_given)
{
	return *given ? text_equal(given, remembered) : !was_given;
}

#define IS_TEXT(array) memchr(array, '\0', sizeof(array))

static bool memo_read(const struct scheduler_options *options, struct memo *memo)
{
	CLEANUP(free_text) char *data = NULL;

	if (file_read(MEMO_FILE, sizeof(*memo), &data) != sizeof(*memo))
		return false;
	memcpy(memo, data, sizeof(*memo));
	if (!IS_TEXT(memo->node) || !IS_TEXT(memo->config) || !IS_TEXT(memo->spool) || !IS_TEXT(memo->gres))
		return false;
	return memo->format == MEMO_FORMAT && answers(options->node, memo->node, memo->node_was_given) &&
	       answers(options->config, memo->config, memo->config_was_given);
}

static int locate(const struct scheduler_options *options, struct memo *memo, struct error *error)
{
	struct slurmd slurmd = {0};

	if (!text_equal(options->root, SYSTEM_ROOT))
		return discover(options, &slurmd, memo, error);

	bool remembered = memo_read(options, memo);
	if (remembered && process_lives(memo->daemon, memo->daemon_started))
		return 0;
	if (slurmd_find(options->node, &slurmd) < 0 && remembered) {
		/* The last slurmd's jobs run on where it started them. */
		memo->daemon = 0;
		return 0;
	}

	int r = discover(options, &slurmd, memo, error);
	if (r == 0 && memo->daemon && directory_make(STATE_DIR, 0755) == 0)
		(void)file_replace(MEMO_FILE, 0644, memo, sizeof(*memo));
	return r;
}

int slurm_open(struct scheduler *ret, const struct scheduler_options *options, struct error *error)
{
	struct memo memo;
	int r = locate(options, &memo, error);

	if (r < 0)
		return r;
	*ret = (struct scheduler){
		.options = *options,
		.name = "slurm",
		.job_variable = "SLURM_JOB_ID",
		.must_adopt_first = memo.accounts_by_cgroup || memo.sets_limits,
		.starts_under_keeper = memo.prolog_in_job,
		.daemon = memo.daemon,
		.daemon_started = memo.daemon_started,
	};
	(void)TEXT_COPY(ret->node, memo.node);
	(void)TEXT_COPY(ret->config, memo.config);
	(void)TEXT_COPY(ret->own_resources, memo.gres);
	r = TEXT_FORMAT(ret->spool, "%s%s", options->root, memo.spool);
	return r < 0 ? error_system(error, r, "SlurmdSpoolDir") : 0;
}

void slurm_open_client(struct scheduler *ret, const struct scheduler_options *options)
{
	const char *users = getenv("SLURM_CONF");

	/* With none named, libslurm finds it as squeue does. */
	*ret = (struct scheduler){.options = *options, .name = "slurm"};
	(void)TEXT_COPY(ret->config, users ? users : options->config);
}
