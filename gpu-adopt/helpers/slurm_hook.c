/* slurm-hook: one program for Prolog=, TaskProlog= and Epilog=, which confines the jobs themselves to their GPUs. */
#include <syslog.h>

#include "base/cleanup.h"
#include "login/lifetime.h"
#include "slurm_hook.h"

static void run_epilog(const char *job_id)
{
	CLEANUP(record_free) struct record record = {0};

	if (record_read(job_id, &record) == 0)
		(void)lifetime_end(&record);
}

int main(void)
{
	const char *context = getenv("SLURM_SCRIPT_CONTEXT"), *job_id = getenv("SLURM_JOB_ID");
	struct error error;

	if (!context || !job_id) {
		(void)fputs("slurm-hook is for Prolog=, TaskProlog= and Epilog= in slurm.conf\n", stderr);
		return 2;
	}
	openlog("gpu-adopt", LOG_PID, LOG_AUTHPRIV);
	if (text_equal(context, "epilog_slurmd"))
		run_epilog(job_id);

	if (text_equal(context, "prolog_slurmd") && run_prolog(job_id, &error) < 0) {
		syslog(LOG_ERR, "cannot confine job %s, so the Prolog fails: %s", job_id, error.text);
		(void)fprintf(stderr, "slurm-hook: cannot confine job %s: %s\n", job_id, error.text);
		return 1;
	}
	if (text_equal(context, "prolog_task") && run_task_prolog(&error) < 0) {
		/* Slurm copies what follows "print" to the task's output. */
		printf("print slurm-hook: cannot confine this task to its job's GPUs: %s\n", error.text);
		return 1;
	}
	return 0;
}
