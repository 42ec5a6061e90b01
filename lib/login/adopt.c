#include <errno.h>
#include <sched.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "base/program.h"
#include "cgroup/probe.h"
#include "cgroup/tree.h"
#include "login/login.h"
#include "login/runtime_dir.h"

/* Kept back from the helper: for the move that follows it, and for its own last word. */
#define MOVE_MILLISECONDS 350
#define WORD_MILLISECONDS 150

/* sshd's two, and a shell. */
#define LOGIN_PROCESSES 3

static int obtain_record(struct login *login, struct error *error)
{
	const struct scheduler_options *options = &login->scheduler.options;
	const struct deadline deadline = deadline_before(login->deadline, MOVE_MILLISECONDS);
	CLEANUP(free_text) char *output = NULL;
	char milliseconds[16];

	if (login_is_prepared(login))
		return 0;

	(void)TEXT_FORMAT(milliseconds, "%d", deadline_left(deadline_before(deadline, WORD_MILLISECONDS)));
	const char *const argv[] = {
		HELPER("prepare-job"),     login->job.id, options->node, options->config, milliseconds,
		options->cgroup_templates, NULL};
	int r = program_run(argv, NULL, deadline, &output, error);

	/* If this try failed, what an earlier one left still serves: the kernel is asked about it all the same. */
	if (record_read_for(&login->job, &login->record) == 0 && login->record.stage != STAGE_BEGUN &&
	    record_is_watched(&login->record))
		return 0;
	return r < 0 ? r : error_set(error, ESRCH, "the job ended while it was being prepared");
}

static int move_and_verify(struct login *login, struct job_extras *extras, struct error *error)
{
	const struct record *record = &login->record;

	if (cgroups_frozen(&record->logins))
		return error_set(error, EBUSY, "the job has just been suspended");
	/* The kernel would allow the move, and sshd could then not even fork to say what is wrong. */
	if (!cgroups_have_room(&record->logins, LOGIN_PROCESSES))
		return error_set(error, EAGAIN, "the job is at its limit of processes");
	int r = scheduler_adopt(&login->scheduler, &login->job, &record->logins, login->deadline, extras, error);

	/* slurmstepd reports success even when the move failed, so ask the kernel. */
	if (r == 0 && cgroups_verify(&record->logins, 0, error) < 0) {
		r = cgroups_enter(&record->logins, error);
		if (r == 0)
			r = cgroups_verify(&record->logins, 0, error);
	}
	return r < 0 ? r : probe_verify(&record->closed, error);
}

static int take_cpus_of_job(struct error *error)
{
	cpu_set_t all[8];

	/* From Linux 6.2 a mask that sshd was given outlasts the move, and would hide some of the job's CPUs. */
	memset(all, 0xff, sizeof(all));
	if (sched_setaffinity(0, sizeof(all), all) < 0)
		return error_system(error, errno, "cannot use the job's CPUs");
	return 0;
}

/* At the job's memory limit, a language server must not cost a training run, nor may the login's own first page. */
static int enter_as_first_victim(struct login *login, struct job_extras *extras, struct error *error)
{
	char before[16];

	int r = attribute_read("/proc/self", "oom_score_adj", before, sizeof(before));
	if (r == 0)
		r = attribute_write("/proc/self", "oom_score_adj", "1000");
	if (r < 0)
		return error_system(error, r, "cannot set oom_score_adj");
	r = move_and_verify(login, extras, error);
	if (r < 0)
		(void)attribute_write("/proc/self", "oom_score_adj", "%s", before);
	return r;
}

static int join_namespace(int fd, int type, const char *name, struct error *error)
{
	return fd >= 0 && setns(fd, type) < 0 ? error_system(error, errno, "cannot join the job's %s namespace", name)
					      : 0;
}

static int set_variable(struct strings *variables, const char *name, const char *value)
{
	char assignment[PATH_SIZE + 32];
	int r = TEXT_FORMAT(assignment, "%s=%s", name, value);

	return r < 0 ? r : strings_add(variables, assignment);
}

static int list_variables(struct login *login, const struct job_extras *extras, const char *runtime_dir)
{
	struct strings *variables = &login->variables;

	FOR_EACH(variable, &login->record.variables)
		if (strings_add(variables, *variable) < 0)
			return -ENOMEM;
	FOR_EACH(variable, &extras->variables)
		if (strings_add(variables, *variable) < 0)
			return -ENOMEM;
	if (set_variable(variables, login->scheduler.job_variable, login->job.id) < 0 ||
	    set_variable(variables, "XDG_RUNTIME_DIR", runtime_dir) < 0 ||
	    set_variable(variables, "TMUX_TMPDIR", runtime_dir) < 0)
		return -ENOMEM;
	/* Given a user bus, tmux and podman ask systemd to move them out of the job. */
	return strings_add(variables, "DBUS_SESSION_BUS_ADDRESS");
}

/* Comes last: the job's /proc may not show us, and in its user namespace we are no longer the machine's root. */
static int furnish(struct login *login, const struct job_extras *extras, struct error *error)
{
	char runtime_dir[PATH_SIZE];

	int r = join_namespace(extras->mount_namespace, CLONE_NEWNS, "mount", error);
	if (r == 0)
		r = runtime_dir_provide(&login->job, login->account->pw_gid, login->deadline, runtime_dir, error);
	if (r == 0)
		r = join_namespace(extras->pid_namespace, CLONE_NEWPID, "pid", error);
	if (r == 0)
		r = join_namespace(extras->user_namespace, CLONE_NEWUSER, "user", error);
	if (r == 0 && list_variables(login, extras, runtime_dir) < 0)
		return error_system(error, ENOMEM, "cannot make the environment");
	return r;
}

int login_adopt(struct login *login, struct error *error)
{
	CLEANUP(job_extras_free) struct job_extras extras = JOB_EXTRAS_NONE;

	int r = obtain_record(login, error);
	if (r == 0)
		r = enter_as_first_victim(login, &extras, error);
	if (r == 0)
		r = take_cpus_of_job(error);
	if (r == 0)
		r = furnish(login, &extras, error);
	if (r == 0)
		return 0;
	login->is_stranded = cgroups_verify(&login->record.logins, 0, &(struct error){""}) == 0;
	if (login->job.state != JOB_RUNNING)
		return login_refuse_job(login, &login->job, error);

	login->obstacle = OBSTACLE_ENFORCEMENT;
	return error_set(error, r, "could not confine this login to job %s: %s\nTry again; if it lasts, tell an admin.",
			 login->job.id, error->text);
}
