/* Whether the jobs that run now have what the configuration promises. */
#include "base/cleanup.h"
#include "cgroup/filter.h"
#include "doctor/slurm_view.h"
#include "login/record.h"

#define ASK_MILLISECONDS 500

/* In doubt, as for a job that is just ending, it has one. */
static bool has_filter(const struct scheduler *scheduler, const struct job *job)
{
	CLEANUP(job_cgroups_free) struct job_cgroups cgroups = {0};
	CLEANUP(record_free) struct record record = {0};
	struct error unused;

	if ((record_read_for(job, &record) == 0 && record.from_hook) ||
	    scheduler_job_cgroups(scheduler, job, &cgroups, &unused) < 0)
		return true;
	const struct cgroup *devices = cgroups_for(&cgroups.job, "devices");
	return devices && (!cgroup_is_v2(devices) || filter_is_foreign(devices, &unused) != 0);
}

static void report_old_job(struct doctor *doctor, const struct job *job, const char *lack)
{
	struct finding *finding =
		finding_add(&doctor->findings, LEVEL_WARNING, "slurm.old-job",
			    "Job %s %s. It is ending, or began before Slurm had its present settings.", job->id, lack);

	finding_advise(finding,
		       "Best let it end: the fix starts it again from the beginning. If new jobs are the same, "
		       "restart slurmctld and slurmd.");
	fix_run(finding, "scontrol requeue %s", QUOTED(job->id));
}

static void report_unfiltered(struct slurm_view *view, const struct job *job)
{
	struct finding *finding = finding_add(
		&view->doctor->findings, LEVEL_FAULT, "slurm.job-unfiltered",
		"Job %s opens every GPU: ConstrainDevices is on, but Slurm has put no device filter on it. "
		"Before 23.02.4 that happens with many device files, as with MIG, and slurmd logs \"BPF load "
		"error\".",
		job->id);

	finding_advise(finding, "If the job only began before ConstrainDevices was set, let it end. The fix has "
				"slurm-hook filter new jobs.");
	fix_by_hooking(view, finding);
}

void check_slurm_jobs(struct slurm_view *view)
{
	struct doctor *doctor = view->doctor;
	CLEANUP(jobs_free) struct jobs jobs = {0};
	struct error error;

	if (!doctor_may_look(doctor, "running jobs"))
		return;
	if (scheduler_find_jobs(&doctor->scheduler, ANY_USER, deadline_in(ASK_MILLISECONDS), &jobs, &error) < 0)
		findings_skip(&doctor->findings, "running jobs (%s)", error.text);
	FOR_EACH(job, &jobs) {
		if (job->state == JOB_SILENT)
			findings_skip(&doctor->findings, "job %s (its slurmstepd does not answer)", job->id);
		if (job->state == JOB_UNCONTAINED && view->site.contains)
			report_old_job(doctor, job, "has no extern step, so its logins are refused");
		if (job->state != JOB_RUNNING || !view->has_gpus ||
		    (!view->site.constrains_devices && !view->hook_is_complete) || has_filter(&doctor->scheduler, job))
			continue;
		if (!view->hook_is_complete) {
			report_unfiltered(view, job);
			return;
		}
		report_old_job(doctor, job, "has no device filter, and opens every GPU");
	}
}
