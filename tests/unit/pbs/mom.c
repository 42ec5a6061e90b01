#include "mom.h"

#include <time.h>

void put_pbs_conf(void)
{
	put("/etc/pbs.conf", "PBS_EXEC=%s\nPBS_HOME=" MOM_HOME "\nPBS_START_MOM=1\nPBS_MOM_NODE_NAME=n1\n",
	    in_image("/opt/pbs"));
	assert_ok(directory_make(in_image(JOBS_DIR), 0751));
}

static void write_at(FILE *file, long offset, const void *data, size_t size)
{
	assert_ok(fseek(file, offset, SEEK_SET));
	assert_int_equal(fwrite(data, 1, size, file), size);
}

static void append_record(FILE *file, const int32_t lengths[4])
{
	char header[96];

	memset(header, 0xa5, sizeof(header));
	memcpy(header + 72, lengths, 4 * sizeof(*lengths));
	assert_int_equal(fwrite(header, sizeof(header), 1, file), 1);
}

static void append_attribute(FILE *file, const char *name, const char *resource, const char *value)
{
	const int32_t n = (int32_t)strlen(name) + 1, r = *resource ? (int32_t)strlen(resource) + 1 : 0;
	const int32_t v = (int32_t)strlen(value) + 2;

	append_record(file, (int32_t[]){96 + n + r + v, n, r, v});
	assert_int_equal(fwrite(name, 1, (size_t)n, file) + fwrite(resource, 1, (size_t)r, file), n + r);
	(void)fprintf(file, "%s%c?", value, 0);
}

const char *put_job_file(struct mom_job job)
{
	const char *path = in_image(formatted(JOBS_DIR "%s.JB", job.id));
	CLEANUP(close_file) FILE *file = fopen(path, "we");
	const int32_t version = job.version ? job.version : 2200, substate = job.substate ? job.substate : 42;
	const uid_t uid = job.is_idle_sister ? 0 : job.uid ? job.uid : 1001;
	const int64_t started = job.started ? job.started : time(NULL);
	const bool old = version < 2200;

	assert_non_null(file);
	write_at(file, 0, &version, sizeof(version));
	if (old)
		write_at(file, 8, &substate, sizeof(substate));
	write_at(file, old ? 12 : 4, &job.flags, sizeof(job.flags));
	write_at(file, old ? 32 : 8, &started, sizeof(started));
	write_at(file, old ? 48 : 24, job.id, strlen(job.id));
	write_at(file, old ? 644 : 628, &uid, sizeof(uid));
	write_at(file, old ? 911 : 895, "", 1);

	append_attribute(file, "Job_Name", "", "euser");
	append_attribute(file, "exec_host2", "", job.hosts ? job.hosts : "n1:15002/0");
	append_attribute(file, "exec_vnode", "", job.vnodes ? job.vnodes : "(n1:ncpus=1)");
	append_attribute(file, "Resource_List", "place", job.place ? job.place : "free");
	append_attribute(file, "Resource_List", "mem", "9gb");
	/* In the old layouts only the header's is kept up to date. */
	append_attribute(file, "substate", "", formatted("%d", old ? 41 : substate));
	append_attribute(file, "euser", "", job.user ? job.user : "alice");
	append_attribute(file, "run_version", "", formatted("%d", job.run));
	if (job.session)
		append_attribute(file, "session_id", "", formatted("%d", job.session));
	append_record(file, (int32_t[]){-711, 0, 0, 0});
	return path;
}
