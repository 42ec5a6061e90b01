/* gpu-adopt use: which job my next logins on this node go to. */
#include <errno.h>
#include <getopt.h>

#include "base/cleanup.h"
#include "command.h"
#include "doctor/pam_settings.h"
#include "login/account.h"
#include "login/choice.h"
#include "naming.h"
#include "node.h"

static const char help[] = "Usage: gpu-adopt use JOB | none | --clear\n\n"
			   "Sends your next SSH logins on this node to one of your jobs here, given by id or name,\n"
			   "until that job ends. A login that comes from one of your jobs still goes to that job.\n\n"
			   "  none     For admins: your next logins stay outside your jobs\n"
			   "  --clear  Take the choice back\n\n"
			   "Examples:\n"
			   "  gpu-adopt use 4711\n"
			   "  ssh gpu07 gpu-adopt use notebook\n";

static int use_none(struct error *error)
{
	const struct passwd *account = getpwuid(getuid());
	struct settings settings;

	pam_settings_in_force("", &settings);
	if (!account || !account_is_admin(account, &settings))
		return error_set(error, EPERM, "only admins may log in outside their jobs");
	int r = choice_write(CHOICE_NONE, error);
	if (r == 0)
		puts("Your next logins here stay outside your jobs, and are logged, until `gpu-adopt use --clear`.");
	return r;
}

/* The caller's jobs on this node. Their names are the controller's to tell, and are asked for only if need be. */
static int list_jobs_here(const struct node *node, const char *word, struct listings *ret, struct error *error)
{
	CLEANUP(listings_free) struct listings all = {0};
	struct error unnamed;

	if (!jobs_find(&node->jobs, word) && scheduler_list_jobs(&node->scheduler, node_deadline(), &all, &unnamed) < 0)
		(void)fprintf(stderr, "gpu-adopt: jobs are known by id only: %s\n", unnamed.text);
	FOR_EACH(job, &node->jobs) {
		if (job->uid != getuid() || job->state == JOB_ENDING)
			continue;
		const struct listing *known = listings_find(&all, job->id);
		struct listing *listing = LIST_ADD(ret);
		if (!listing)
			return error_system(error, ENOMEM, "cannot list your jobs");
		if (known)
			*listing = *known;
		(void)TEXT_COPY(listing->id, job->id);
		listing->state = job->state;
		if (!known && job_id_matches(job->id, word))
			(void)TEXT_COPY(listing->alias, word);
	}
	return 0;
}

static int use_job(const char *word, struct error *error)
{
	CLEANUP(listings_free) struct listings jobs = {0};
	CLEANUP(node_free) struct node node = {0};
	const struct listing *job = NULL;

	int r = node_open_with_jobs(&node, getuid(), error);
	if (r == 0)
		r = list_jobs_here(&node, word, &jobs, error);
	if (r == 0)
		r = naming_find(&jobs, word, &job, error);
	if (r == 0)
		r = choice_write(job->id, error);
	if (r == 0)
		printf("Your next logins on %s go to job %s. What runs already stays where it is.\n",
		       node.scheduler.node, job->id);
	return r;
}

int command_use(int argc, char *argv[])
{
	static const struct option options[] = {
		{"clear", no_argument, NULL, 'c'}, {"help", no_argument, NULL, 'h'}, {0}};
	struct error error;
	bool clear = false;

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1; clear = true)
		if (option != 'c')
			return command_help(option, help);
	if (argc - optind != (clear ? 0 : 1))
		return command_help('?', help);

	int r = clear                                   ? choice_write(NULL, &error)
		: text_equal(argv[optind], CHOICE_NONE) ? use_none(&error)
							: use_job(argv[optind], &error);
	return r < 0 ? command_fail(&error) : EXIT_FINE;
}
