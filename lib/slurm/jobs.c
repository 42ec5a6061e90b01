/* From steps to jobs, and the words for a job that cannot be entered. */
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "cgroup/tree.h"
#include "slurm/backend.h"
#include "slurm/round.h"
#include "slurm/site.h"

static bool is_wanted(uid_t owner, uid_t uid)
{
	return uid == ANY_USER || owner == ANY_USER || owner == uid;
}

static bool has_running(const struct jobs *jobs)
{
	FOR_EACH(job, jobs)
		if (job->state == JOB_RUNNING)
			return true;
	return false;
}

/* The step goes on saying "running" while its cgroup is frozen. */
static bool is_suspended(const struct job *job)
{
	CLEANUP(job_cgroups_free) struct job_cgroups cgroups = {0};
	struct error unused;

	return slurm_job_cgroups(job, &cgroups, &unused) == 0 && cgroups_frozen(&cgroups.logins);
}

/* The jobs whose Prolog is a child of that process. Slurm builds its environment, so a user cannot forge it. */
static int add_prologs(pid_t parent, uid_t uid, struct jobs *jobs)
{
	CLEANUP(pids_free) struct pids children = {0};
	int r = pids_of_children(parent, &children);

	FOR_EACH(child, &children) {
		CLEANUP(strings_free) struct strings environment = {0};
		struct job job = {.state = JOB_STARTING};
		uint64_t owner;

		if (r < 0 || process_strings(*child, "environ", &environment) < 0)
			continue;
		const char *context = environment_find(&environment, "SLURM_SCRIPT_CONTEXT");
		const char *id = environment_find(&environment, "SLURM_JOB_ID");
		const char *owner_text = environment_find(&environment, "SLURM_JOB_UID");
		if (!context || !id || !owner_text || !text_equal(context, "prolog_slurmd") ||
		    text_to_number(owner_text, UINT32_MAX, &owner) < 0 || TEXT_COPY(job.id, id) < 0)
			continue;
		job.uid = (uid_t)owner;
		if (is_wanted(job.uid, uid) && !jobs_find(jobs, job.id))
			r = jobs_add(jobs, &job);
	}
	return r;
}

/* Under RunInJob the step says "running" before it runs the Prolog, which may be resetting the GPUs. */
static bool is_in_prolog(const struct scheduler *scheduler, const struct job *job)
{
	CLEANUP(jobs_free) struct jobs starting = {0};

	return scheduler->starts_under_keeper && add_prologs(job->keeper, ANY_USER, &starting) == 0 &&
	       starting.count > 0;
}

static int add_answers(const struct scheduler *scheduler, const struct steps *steps, uid_t uid, struct jobs *jobs)
{
	FOR_EACH(step, steps) {
		struct job job = {.uid = step->uid, .state = step->state};
		struct process keeper;

		(void)TEXT_FORMAT(job.id, "%u", step->job);
		(void)TEXT_COPY(job.address, step->name);
		if (!step->asked || step->gone || !is_wanted(step->uid, uid) || jobs_find(jobs, job.id))
			continue;
		if (!step->is_extern && job.state <= JOB_STARTING)
			job.state = JOB_UNCONTAINED;
		if (step->is_extern && step->pid > 0 && process_read(step->pid, &keeper) == 0) {
			job.keeper = keeper.pid;
			job.started = keeper.started;
		}
		if (job.state == JOB_RUNNING && is_suspended(&job))
			job.state = JOB_SUSPENDED;
		if (job.state == JOB_RUNNING && is_in_prolog(scheduler, &job))
			job.state = JOB_STARTING;
		if (jobs_add(jobs, &job) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int add_extern_steps(const struct scheduler *scheduler, struct steps *steps, uid_t uid, struct deadline deadline,
			    struct jobs *jobs)
{
	bool news = false;

	FOR_EACH(step, steps) {
		step->asked = step->is_extern && is_wanted(step->uid, uid);
		step->is_new = step->asked && step->uid == ANY_USER;
	}
	int r = steps_ask(scheduler->spool, steps, uid, deadline);
	if (r < 0)
		return r;
	FOR_EACH(step, steps)
		news |= step->gone != step->was_gone ||
			(step->is_new && !step->gone && !(step->was_silent && step->uid == ANY_USER));
	if (news || steps->new_stamp)
		steps_remember(scheduler, steps);
	return add_answers(scheduler, steps, uid, jobs);
}

static int add_uncontained(const struct scheduler *scheduler, const struct steps *externs, uid_t uid,
			   struct deadline deadline, struct jobs *jobs)
{
	CLEANUP(steps_free) struct steps steps = {0};
	struct error unused;

	int r = steps_list_others(scheduler, &steps, &unused);
	FOR_EACH(step, &steps) {
		const struct step *of_job = steps_find(externs, step->job);

		step->asked = !of_job || of_job->gone;
	}
	if (r == 0)
		r = steps_ask(scheduler->spool, &steps, uid, deadline);
	return r < 0 ? r : add_answers(scheduler, &steps, uid, jobs);
}

int slurm_find_jobs(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret,
		    struct error *error)
{
	CLEANUP(steps_free) struct steps steps = {0};
	int r = steps_list_extern(scheduler, &steps, error);

	if (r < 0)
		return r;
	r = add_extern_steps(scheduler, &steps, uid, deadline, ret);

	/* These only explain a refusal, so a user with a running job is spared the search. */
	if (r == 0 && ((uid == ANY_USER && !scheduler->options.only_job) || !has_running(ret))) {
		r = add_uncontained(scheduler, &steps, uid, deadline, ret);
		if (r == 0 && scheduler->daemon)
			r = add_prologs(scheduler->daemon, uid, ret);
	}
	if (r < 0)
		return error_system(error, r, "cannot ask the job steps in %s", scheduler->spool);
	if (ret->count == 0 && !scheduler->daemon)
		return error_set(error, ESRCH, "slurmd is not running");
	jobs_sort(ret);
	return 0;
}

int slurm_recall_jobs(const struct scheduler *scheduler, uid_t uid, struct strings *ret)
{
	CLEANUP(steps_free) struct steps steps = {0};
	struct error unused;
	char id[16];

	int r = steps_list_extern(scheduler, &steps, &unused);
	FOR_EACH(step, &steps) {
		if (r < 0 || step->gone)
			continue;
		if (step->uid == ANY_USER)
			r = -EAGAIN;
		else if (step->uid == uid && TEXT_FORMAT(id, "%u", step->job) == 0)
			r = strings_add(ret, id);
	}
	if (r == 0 && steps.new_stamp)
		steps_remember(scheduler, &steps);
	return r;
}

void slurm_explain(const struct scheduler *scheduler, const struct job *best, struct error *ret)
{
	/* Sites search their logs for pam_slurm_adopt's wording. */
	static const char no_jobs[] = "you have no active jobs on this node";
	static const char start_one[] = "Start one with salloc, then connect to the node that `squeue --me` shows.";
	struct site site;

	if (!best)
		error_set(ret, 0, "%s\n%s", no_jobs, start_one);
	else if (best->state == JOB_STARTING)
		error_set(ret, 0, "job %s is still starting on %s\nTry again in a moment.", best->id, scheduler->node);
	else if (best->state == JOB_SUSPENDED)
		error_set(ret, 0, "job %s is suspended\nConnect when `squeue --me` shows it running again.", best->id);
	else if (best->state == JOB_UNCONTAINED && site_read(scheduler, &site, ret) == 0 && site.contains)
		error_set(ret, 0, "%s: job %s is ending, or began before jobs were given an extern step\n%s", no_jobs,
			  best->id, start_one);
	else if (best->state == JOB_UNCONTAINED)
		error_set(ret, 0,
			  "job %s has no extern step for a login to join\n"
			  "Ask an admin for PrologFlags=Contain in slurm.conf, then start a new job.",
			  best->id);
	else if (best->state == JOB_SILENT && best->uid != ANY_USER)
		error_set(ret, 0, "the slurmstepd of job %s does not answer\nTry again; if it lasts, tell an admin.",
			  best->id);
	else if (best->state == JOB_SILENT)
		error_set(ret, 0, "%s, unless job %s is yours: its slurmstepd does not answer\n%s", no_jobs, best->id,
			  start_one);
	else
		error_set(ret, 0, "%s: job %s is ending\n%s", no_jobs, best->id, start_one);
}
