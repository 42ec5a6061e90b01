/* gpu-adopt enable and disable. */
#include <errno.h>
#include <getopt.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "command.h"
#include "config.h"
#include "doctor/pam_plan.h"
#include "doctor/pam_settings.h"
#include "impact.h"
#include "login/choice.h"
#include "login/fence.h"
#include "node.h"

#define COMMON_HELP                                                                                                    \
	"  --dry-run       Show the diff and change nothing\n"                                                         \
	"  --root DIR      Work on the files of an image, and touch nothing live\n"                                    \
	"  --service NAME  The PAM service, if sshd does not use \"sshd\"\n"

static const char enable_help[] =
	"Usage: gpu-adopt enable [--dry-run] [--yes] [--root DIR] [--service NAME]\n\n"
	"Adds pam_gpu_adopt to sshd's PAM stack, in place of pam_slurm_adopt if that is there.\n"
	"Fences what users run outside their jobs, and adds a line to the stacks of cron and atd for that.\n"
	"Run it again after changing a setting. It ends no login and no job.\n\n" COMMON_HELP
	"  --yes           Go on without asking, even if jobs, logins or staff are affected\n\n"
	"Examples:\n"
	"  gpu-adopt enable --dry-run\n"
	"  clush -w 'gpu[01-16]' gpu-adopt enable --yes\n"
	"  gpu-adopt enable --root /srv/images/compute\n";

static const char disable_help[] =
	"Usage: gpu-adopt disable [--dry-run] [--yes] [--root DIR] [--service NAME]\n\n"
	"Undoes `gpu-adopt enable`, puts back the lines that it replaced, and lifts the fence.\n"
	"Logins that are in a job stay there.\n\n" COMMON_HELP
	"  --yes           Accepted for scripts; disable never asks\n\n"
	"Examples:\n"
	"  gpu-adopt disable --dry-run\n"
	"  gpu-adopt disable\n";

struct options {
	bool dry_run, yes, live;
	const char *root, *service;
};

/* Returns 0, or the option to give command_help. */
static int parse_options(int argc, char *argv[], struct options *options)
{
	static const struct option known[] = {
		{"dry-run", no_argument, NULL, 'n'},    {"yes", no_argument, NULL, 'y'},
		{"root", required_argument, NULL, 'r'}, {"service", required_argument, NULL, 's'},
		{"help", no_argument, NULL, 'h'},       {0},
	};

	*options = (struct options){.root = "", .service = "sshd"};
	for (int option; (option = getopt_long(argc, argv, "hny", known, NULL)) != -1;) {
		if (option == 'n')
			options->dry_run = true;
		else if (option == 'y')
			options->yes = true;
		else if (option == 's')
			options->service = optarg;
		else if (option != 'r' || !(options->root = command_root(optarg)))
			return option;
	}
	options->live = !*options->root;

	size_t valid = strspn(options->service, "abcdefghijklmnopqrstuvwxyz0123456789._-");
	return optind < argc || valid == 0 || options->service[valid] ? '?' : 0;
}

static int show_diff(const struct pam_change *change, struct error *error)
{
	CLEANUP(close_fd) int fd = memfd_create("after", 0);
	char after[32];
	const char *argv[] = {
		"diff",    "-u",
		"--label", change->original,
		"--label", change->after ? change->path : "/dev/null",
		"--",      change->original,
		after,     NULL,
	};
	int status;
	pid_t pid;

	if (fd < 0 || dprintf(fd, "%s", change->after ? change->after : "") < 0)
		return error_system(error, errno, "cannot show the diff");
	(void)TEXT_FORMAT(after, "/proc/self/fd/%d", fd);
	(void)fflush(stdout);
	int r = posix_spawnp(&pid, argv[0], NULL, NULL, (char *const *)argv, environ);
	if (r != 0)
		return error_system(error, r, "cannot run diff");
	if (waitpid(pid, &status, 0) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1)
		return error_set(error, EIO, "diff failed on %s", change->original);
	return 0;
}

static int carry_out(const struct pam_plan *plan, const struct options *options, struct error *error)
{
	FOR_EACH(change, plan) {
		int r = options->dry_run ? show_diff(change, error) : pam_change_write(change, options->root, error);

		if (r < 0)
			return r;
		if (!options->dry_run)
			printf("%s %s\n", change->after ? "Wrote" : "Removed", change->path);
	}
	return 0;
}

static int confirm(struct error *error)
{
	char answer[16];

	(void)fflush(stdout);
	if (!isatty(STDIN_FILENO))
		return error_set(error, ECANCELED, "nothing was changed. To go on despite the above, pass --yes.");
	(void)fputs("No login or job will be ended. Go on? [y/N] ", stderr);
	if (fgets(answer, sizeof(answer), stdin)) {
		const char *word = text_trim(answer);

		if (text_equal_nocase(word, "y") || text_equal_nocase(word, "yes"))
			return 0;
	}
	return error_set(error, ECANCELED, "nothing was changed.");
}

static int check_host(const struct options *options, struct error *error)
{
	if (options->live && !options->dry_run && geteuid() != 0)
		return error_set(error, EPERM, "only root can change the PAM stack. Use sudo, or look with --dry-run.");
	return 0;
}

/* The plans for cron and atd, as one. */
static int plan_timers(struct pam_plan *ret, const struct options *options, bool wanted, struct error *error)
{
	static const char *const services[] = {PAM_TIMER_SERVICES};

	for (size_t i = 0; i < LENGTH(services); i++) {
		CLEANUP(pam_plan_free) struct pam_plan plan = {0};
		int r = pam_plan_fence(&plan, options->root, services[i], wanted, error);

		if (r < 0)
			return r;
		FOR_EACH(change, &plan) {
			struct pam_change *moved = LIST_ADD(ret);

			if (!moved)
				return error_system(error, ENOMEM, "cannot edit the stack of %s", services[i]);
			*moved = *change;
			*change = (struct pam_change){0};
		}
	}
	return 0;
}

/* Brings the running node into line with the stacks as they now stand. */
static int update_node(const struct options *options, struct error *error)
{
	struct settings settings;

	if (!options->live || options->dry_run)
		return 0;
	pam_settings_in_force("", &settings);
	int r = fence_update_all(&settings, error);
	return r == 0 && settings.enforce ? choices_provide(node_deadline(), error) : r;
}

/* Says what will be replaced and who is affected, and asks if anybody is. */
static int announce(const struct pam_plan *plan, const struct options *options, struct error *error)
{
	struct settings settings = plan->settings;
	size_t affected = 0;

	if (plan->count > 0) {
		FOR_EACH(note, &plan->notes)
			puts(*note);
		FOR_EACH(concern, &plan->concerns)
			puts(*concern);
		affected = plan->concerns.count;
	}
	/* Taking that setting out needs no `enable` to act, so this is the only look ahead. */
	if (options->live && options->dry_run && !settings.enforce) {
		puts("Once enforce=no is taken out:");
		settings.enforce = true;
	}
	if (options->live && settings.enforce && (plan->count > 0 || options->dry_run))
		affected += impact_list(&settings);
	if (options->live)
		affected += impact_list_fenced(&settings);
	if (affected == 0 && settings.enforce != plan->settings.enforce)
		puts("  Nobody who is here now would be affected.");
	return affected > 0 && options->live && !options->dry_run && !options->yes ? confirm(error) : 0;
}

static int enable(const struct options *options, struct error *error)
{
	CLEANUP(pam_plan_free) struct pam_plan plan = {0}, timers = {0};

	if (options->live && !options->dry_run && !file_exists(SECURE_DIR "/" PAM_OUR_MODULE))
		return error_set(error, ENOENT,
				 "there is no " SECURE_DIR "/" PAM_OUR_MODULE ", so every user would be refused.\n"
				 "  Install it first.");
	int r = pam_plan_enable(&plan, options->root, options->service, error);
	if (r == 0)
		r = plan_timers(&timers, options, plan.settings.fence && plan.settings.enforce, error);
	if (r == 0)
		r = announce(&plan, options, error);
	if (r == 0)
		r = carry_out(&plan, options, error);
	if (r == 0)
		r = carry_out(&timers, options, error);
	if (r == 0)
		r = update_node(options, error);
	if (r < 0)
		return r;

	if (plan.count + timers.count == 0)
		printf("Already enabled for %s; no file needs a change.\n", options->service);
	else if (!options->dry_run)
		printf("Enabled for %s: new logins are %s.\n", options->service,
		       plan.settings.enforce ? "confined to their jobs" : "only logged, since enforce=no");
	return 0;
}

static int disable(const struct options *options, struct error *error)
{
	CLEANUP(pam_plan_free) struct pam_plan plan = {0}, timers = {0};
	char other[PATH_SIZE], escaped[PATH_SIZE];

	const bool keeps_fence = pam_other_service_adopts(options->root, options->service, other);
	int r = keeps_fence ? 0 : plan_timers(&timers, options, false, error);
	if (r == 0)
		r = carry_out(&timers, options, error);
	if (r == 0)
		r = pam_plan_disable(&plan, options->root, options->service, error);
	if (r == 0)
		r = carry_out(&plan, options, error);
	if (r == 0)
		r = update_node(options, error);
	const bool changes = plan.count + timers.count > 0;
	if (r < 0 || (options->dry_run && changes))
		return r;

	if (pam_stack_has_session_line(options->root, options->service, error) > 0)
		printf("The stack of %s still has " PAM_OUR_MODULE
		       " lines that enable did not write. Remove them by hand.\n",
		       options->service);
	else
		printf(changes ? "Disabled for %s.\n" : "Not enabled for %s; nothing to change.\n", options->service);
	if (keeps_fence)
		printf("The fence stays, since " PAM_SITE_DIR "/%s still has the module.\n",
		       TEXT_ESCAPE(escaped, other));
	return 0;
}

static int run(int argc, char *argv[], const char *help, int (*action)(const struct options *, struct error *))
{
	struct options options;
	struct error error;
	int option = parse_options(argc, argv, &options);

	if (option != 0)
		return command_help(option, help);
	if (check_host(&options, &error) < 0 || action(&options, &error) < 0)
		return command_fail(&error);
	return EXIT_FINE;
}

int command_enable(int argc, char *argv[])
{
	return run(argc, argv, enable_help, enable);
}

int command_disable(int argc, char *argv[])
{
	return run(argc, argv, disable_help, disable);
}
