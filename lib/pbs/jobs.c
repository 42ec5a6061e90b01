/* From the mom's files to jobs, and the words for a job that cannot be entered. */
#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "pbs/jobfile.h"
#include "pbs/pbs.h"
#include "pbs/roster.h"
#include "pbs/share.h"

#define ACCOUNT_SIZE 4096

struct search {
	const struct scheduler *scheduler;
	uid_t uid;
	char user[256]; /* the name of that uid, once it has been needed */
	uint64_t booted;
};

static uint64_t boot_time(void)
{
	struct timespec up;

	clock_gettime(CLOCK_BOOTTIME, &up);
	return (uint64_t)(time(NULL) - up.tv_sec - 1);
}

/* A sister's file has only the owner's name. Other users' names are not looked up: NSS can be slow. */
static uid_t owner_of(const struct job_file *file, struct search *search)
{
	struct passwd account, *found = NULL;
	char buffer[ACCOUNT_SIZE];

	if (file->uid != 0)
		return file->uid;
	if (search->uid != ANY_USER && !*search->user &&
	    getpwuid_r(search->uid, &account, buffer, sizeof(buffer), &found) == 0 && found)
		(void)TEXT_COPY(search->user, account.pw_name);
	if (text_equal(file->user, search->user))
		return search->uid;
	if (search->uid != ANY_USER && !text_equal_nocase(file->user, search->user))
		return ANY_USER;
	return getpwnam_r(file->user, &account, buffer, sizeof(buffer), &found) == 0 && found ? account.pw_uid
											      : ANY_USER;
}

static uint64_t start_time(const struct job_file *file, const char *path)
{
	struct stat status;

	return file->started || stat(path, &status) < 0 ? file->started : (uint64_t)status.st_mtime;
}

/* Whether the file at job->address tells of a job that is searched for, or may do so. */
static bool describe(struct search *search, struct job *job)
{
	CLEANUP(job_file_free) struct job_file file = {0};
	const char *name = path_name(job->address);
	struct error unused;
	char shown[JOB_ID_SIZE];

	int r = job_file_read(job->address, search->uid, &file, &unused);
	if (r == -ENOENT || r == -ESRCH)
		return false;
	(void)TEXT_FORMAT(shown, "%.*s", (int)(strlen(name) - strlen(JOB_FILE_SUFFIX)), name);
	TEXT_ESCAPE(job->id, *file.id ? file.id : shown);
	if (r < 0) {
		job->uid = file.uid ? file.uid : ANY_USER;
		job->state = JOB_UNREADABLE;
		return true;
	}

	job->uid = owner_of(&file, search);
	job->run = file.run;
	job->started = start_time(&file, job->address);
	/* After a power cut the files go on saying "running" until the mom starts. */
	job->state = job->started < search->booted ? JOB_ENDING : job_file_state(&file);
	return search->uid == ANY_USER || job->uid == search->uid;
}

static int add_job(struct search *search, const char *name, struct jobs *jobs)
{
	const char *suffix = strrchr(name, '.'), *only_job = search->scheduler->options.only_job;
	struct job job = {0};

	if (!suffix || !text_equal(suffix, JOB_FILE_SUFFIX))
		return 0;
	int r = TEXT_FORMAT(job.address, "%s/" JOB_FILES_DIR "/%s", search->scheduler->spool, name);
	if (r < 0 || !describe(search, &job) || (only_job && !text_equal(only_job, job.id)))
		return r;
	return jobs_add(jobs, &job);
}

static int read_job_files(const struct scheduler *scheduler, uid_t uid, const char *path, struct jobs *ret)
{
	struct search search = {scheduler, uid, .booted = boot_time()};
	CLEANUP(close_dir) DIR *dir = opendir(path);
	char likely[JOB_ID_SIZE + sizeof(JOB_FILE_SUFFIX)];
	int r = dir ? 0 : -errno;

	/* A file is named for its job, unless an old release gave it a shorter name. */
	if (dir && scheduler->options.only_job && job_id_is_sound(scheduler->options.only_job)) {
		(void)TEXT_FORMAT(likely, "%s" JOB_FILE_SUFFIX, scheduler->options.only_job);
		r = add_job(&search, likely, ret);
		if (ret->count > 0)
			return r;
	}
	for (const struct dirent *entry; dir && r == 0 && (entry = readdir(dir));)
		r = add_job(&search, entry->d_name, ret);
	return r;
}

int pbs_find_jobs(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret,
		  struct error *error)
{
	char path[PATH_SIZE];

	int r = TEXT_FORMAT(path, "%s/" JOB_FILES_DIR, scheduler->spool);
	if (r == 0)
		r = read_job_files(scheduler, uid, path, ret);
	bool is_first_hand = r == 0;
	if (r == -EACCES && uid == getuid())
		r = roster_read(scheduler, uid, deadline, ret);
	if (r < 0)
		return error_system(error, r, "cannot read PBS's jobs in %s", path);

	jobs_sort(ret);
	if (is_first_hand && uid != ANY_USER && !scheduler->options.only_job)
		roster_write(uid, ret);
	return 0;
}

void pbs_explain(const struct scheduler *scheduler, const struct job *best, struct error *ret)
{
	static const char no_jobs[] = "you have no active jobs on this node";
	static const char start_one[] = "Start one with qsub, then connect to a node that `qstat -n` shows for it.";
	CLEANUP(job_file_free) struct job_file file = {0};
	struct error cause = {"could not be read"};

	if (best && best->state == JOB_UNREADABLE)
		(void)job_file_read(best->address, ANY_USER, &file, &cause);

	if (!best)
		error_set(ret, 0, "%s\n%s", no_jobs, start_one);
	else if (best->state == JOB_STARTING)
		error_set(ret, 0, "job %s is still starting on %s\nTry again in a moment.", best->id, scheduler->node);
	else if (best->state == JOB_SUSPENDED)
		error_set(ret, 0, "job %s is suspended\nConnect when `qstat` shows it running again.", best->id);
	else if (best->state == JOB_UNREADABLE && best->uid != ANY_USER)
		error_set(ret, 0, "PBS's file of job %s %s\nTell an admin.", best->id, cause.text);
	else if (best->state == JOB_UNREADABLE)
		error_set(ret, 0, "%s, unless job %s is yours: PBS's file of it %s\nIf it is, tell an admin.", no_jobs,
			  best->id, cause.text);
	else if (best->started < boot_time())
		error_set(ret, 0, "%s: job %s is left over from before its last boot\n%s", no_jobs, best->id,
			  start_one);
	else
		error_set(ret, 0, "%s: job %s is ending\n%s", no_jobs, best->id, start_one);
}

/* The mom takes in only its owner's processes, so it is not told. The cgroups tie a login to the job. */
int pbs_adopt(const struct job *job, struct error *error)
{
	CLEANUP(job_file_free) struct job_file file = {0};
	int r = job_file_of(job, &file, error);

	if (r == 0 && job_file_state(&file) != JOB_RUNNING)
		return error_set(error, ESRCH, "the job is %s", job_state_name(job_file_state(&file)));
	return r;
}

enum run_stage pbs_run_stage(const struct job *job)
{
	CLEANUP(job_file_free) struct job_file file = {0};
	struct error unused;
	int r = job_file_of(job, &file, &unused);

	/* A file that cannot be read is no reason to kill anything. */
	return r == 0 ? job_file_stage(&file) : r == -ESRCH ? RUN_OVER : RUN_GOES_ON;
}

int pbs_job_peers(const struct scheduler *scheduler, const struct job *job, struct strings *ret, struct error *error)
{
	CLEANUP(job_file_free) struct job_file file = {0};
	CLEANUP(strings_free) struct strings hosts = {0};

	int r = job_file_of(job, &file, error);
	if (r < 0)
		return r;
	r = hosts_parse(file.hosts, &hosts);
	FOR_EACH(host, &hosts)
		if (r == 0 && !host_is(*host, scheduler->node) && !strings_contain(ret, *host))
			r = strings_add(ret, *host);
	return r < 0 ? error_system(error, r, "cannot list the job's nodes") : 0;
}
