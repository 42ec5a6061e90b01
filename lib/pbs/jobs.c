/* From the mom's files to jobs, and the words for a job that cannot be entered. */
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "pbs/ending.h"
#include "pbs/pbs.h"
#include "pbs/roster.h"
#include "pbs/share.h"

#define ACCOUNT_SIZE 4096

struct search {
	uid_t uid;
	const char *only_job;
	char dir[PATH_SIZE];
	uint64_t booted;
	bool wants_no_owners;
	bool has_asked_name;
	char user[256];   /* the name of that uid, once it has been needed */
	bool is_in_doubt; /* the same search might find more, or other files than the ids say */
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

	if (file->uid != 0 || search->wants_no_owners)
		return file->uid ? file->uid : ANY_USER;
	if (search->uid != ANY_USER) {
		if (!search->has_asked_name && getpwuid_r(search->uid, &account, buffer, sizeof(buffer), &found) == 0 &&
		    found)
			(void)TEXT_COPY(search->user, account.pw_name);
		search->has_asked_name = true;
		search->is_in_doubt |= !*search->user;
		if (text_equal(file->user, search->user))
			return search->uid;
		if (!text_equal_nocase(file->user, search->user))
			return ANY_USER;
	}
	if (getpwnam_r(file->user, &account, buffer, sizeof(buffer), &found) == 0 && found)
		return account.pw_uid;
	search->is_in_doubt = true;
	return ANY_USER;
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
		search->is_in_doubt = true;
		return true;
	}

	job->uid = owner_of(&file, search);
	job->run = file.run;
	job->started = start_time(&file, job->address);
	/* After a power cut the files go on saying "running" until the mom starts. */
	job->state = job->started < search->booted ? JOB_ENDING : job_state_now(&file);
	if (search->uid != ANY_USER && job->uid != search->uid)
		return false;
	search->is_in_doubt |= !text_equal(shown, job->id);
	return true;
}

static int add_job(struct search *search, const char *name, struct jobs *jobs)
{
	const char *suffix = strrchr(name, '.');
	struct job job = {0};

	if (!suffix || !text_equal(suffix, JOB_FILE_SUFFIX))
		return 0;
	int r = TEXT_FORMAT(job.address, "%s/%s", search->dir, name);
	if (r < 0 || !describe(search, &job) || (search->only_job && !text_equal(search->only_job, job.id)))
		return r;
	return jobs_add(jobs, &job);
}

/* A file is named for its job, unless an old release gave it a shorter name. */
static int add_job_by_id(struct search *search, const char *id, struct jobs *jobs)
{
	char name[JOB_ID_SIZE + sizeof(JOB_FILE_SUFFIX)];

	(void)TEXT_FORMAT(name, "%s" JOB_FILE_SUFFIX, id);
	return add_job(search, name, jobs);
}

static int read_directory(struct search *search, struct jobs *ret)
{
	CLEANUP(close_dir) DIR *dir = opendir(search->dir);
	int r = 0;

	if (!dir)
		return -errno;
	if (search->only_job && job_id_is_sound(search->only_job)) {
		r = add_job_by_id(search, search->only_job, ret);
		if (ret->count > 0)
			return r;
	}
	while (r == 0) {
		errno = 0;
		const struct dirent *entry = readdir(dir);
		if (!entry)
			return -errno;
		r = add_job(search, entry->d_name, ret);
	}
	return r;
}

/* While no file has come or gone since the user's last login, only their own are read. Each is read afresh. */
static int read_one_users(struct search *search, struct jobs *ret)
{
	CLEANUP(strings_free) struct strings ids = {0};
	const uint64_t stamp = roster_stamp(search->dir);
	int r = 0;

	if (faccessat(AT_FDCWD, search->dir, R_OK, AT_EACCESS) == 0 && roster_recall(search->uid, stamp, &ids)) {
		FOR_EACH(id, &ids)
			if (r == 0)
				r = add_job_by_id(search, *id, ret);
		return r;
	}
	r = read_directory(search, ret);
	jobs_sort(ret);
	if (r == 0)
		roster_write(search->uid, search->is_in_doubt ? 0 : stamp, ret);
	return r;
}

static int find(const struct scheduler *scheduler, struct search search, struct deadline deadline, struct jobs *ret,
		struct error *error)
{
	search.booted = boot_time();
	int r = TEXT_FORMAT(search.dir, "%s/" JOB_FILES_DIR, scheduler->spool);
	if (r == 0)
		r = search.uid == ANY_USER || search.only_job ? read_directory(&search, ret)
							      : read_one_users(&search, ret);
	if (r == -EACCES && search.uid == getuid())
		r = roster_read(scheduler, search.uid, deadline, ret);
	jobs_sort(ret);
	return r < 0 ? error_system(error, r, "cannot read PBS's jobs in %s", search.dir) : 0;
}

int pbs_find_jobs(const struct scheduler *scheduler, uid_t uid, struct deadline deadline, struct jobs *ret,
		  struct error *error)
{
	return find(scheduler, (struct search){.uid = uid, .only_job = scheduler->options.only_job}, deadline, ret,
		    error);
}

int pbs_all_jobs(const struct scheduler *scheduler, struct jobs *ret, struct error *error)
{
	return find(scheduler, (struct search){.uid = ANY_USER, .wants_no_owners = true}, (struct deadline){0}, ret,
		    error);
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

	if (r < 0)
		return r;
	const enum job_state state = job_state_now(&file);
	return state == JOB_RUNNING ? 0 : error_set(error, ESRCH, "the job is %s", job_state_name(state));
}

enum run_stage pbs_run_stage(const struct job *job)
{
	CLEANUP(job_file_free) struct job_file file = {0};
	struct error unused;
	int r = job_file_of(job, &file, &unused);

	/* A file that cannot be read is no reason to kill anything. */
	return r == 0 ? job_stage_now(&file) : r == -ESRCH ? RUN_OVER : RUN_GOES_ON;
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
