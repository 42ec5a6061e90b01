/* Finding the mom's home and this node's name. */
#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/paths.h"
#include "pbs/conf.h"
#include "pbs/pbs.h"

int pbs_open(struct scheduler *ret, const struct scheduler_options *options, struct error *error)
{
	struct pbs_conf conf;
	struct utsname system;
	struct process mom;

	int r = pbs_conf_read(options->root, &conf, error);
	if (r < 0)
		return r;
	*ret = (struct scheduler){
		.options = *options, .name = PBS_NAME, .job_variable = "PBS_JOBID", .config = PBS_CONF};
	if (TEXT_FORMAT(ret->spool, "%s%s", options->root, conf.home) < 0)
		return error_system(error, ENAMETOOLONG, "PBS_HOME");

	uname(&system);
	system.nodename[strcspn(system.nodename, ".")] = '\0';
	(void)TEXT_COPY(ret->node, *options->node ? options->node : *conf.node ? conf.node : system.nodename);
	if (text_equal(options->root, SYSTEM_ROOT) && mom_find(ret->spool, &mom) == 0) {
		ret->daemon = mom.pid;
		ret->daemon_started = mom.started;
	}
	return 0;
}

bool pbs_runs_jobs_here(const struct scheduler *scheduler)
{
	struct pbs_conf conf;
	struct error unused;

	return scheduler->daemon || (pbs_conf_read(scheduler->options.root, &conf, &unused) == 0 && conf.starts_mom);
}
