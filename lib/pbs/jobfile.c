#include "pbs/jobfile.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"

#define FILE_MAX (16 << 20)
#define HEADER_MAX 912

/* An attribute record: this header, whose last ints are the lengths, then name, resource and value. */
#define RECORD_HEADER_SIZE 96
#define RECORD_LENGTHS_AT 72
#define RECORD_END (-711)

enum {
	FLAG_PRIMARY = 0x1,
	FLAG_CHECKPOINTED = 0x10 | 0x100,
	FLAG_OVER_LIMIT = 0x40 | 0x80,
	FLAG_SUSPENDED = 0x200 | 0x4000,
	FLAG_TERMINATING = 0x80000,
};

enum {
	SUBSTATE_PRERUN = 41,
	SUBSTATE_RUNNING = 42,
	SUBSTATE_EXITING = 50,
	SUBSTATE_SITE_TERMINATION = 59,
	SUBSTATE_AWAITING_SISTERS = 72,
};

/* Offsets in the header on 64-bit Linux. The file begins with its version. */
static const struct layout {
	int32_t version;
	size_t substate; /* 0 where it is an attribute */
	size_t flags, started, id, uid, size;
} layouts[] = {
	{800, 8, 12, 32, 48, 644, 912},  /* 14.1 and 18.1 */
	{1900, 8, 12, 32, 48, 644, 912}, /* 19.1 and 20.0 */
	{2200, 0, 4, 8, 24, 628, 896},   /* 22.05 and 23.06 */
};

/* Records are not aligned. */
static int32_t int_at(const char *data, size_t offset)
{
	int32_t value;

	memcpy(&value, data + offset, sizeof(value));
	return value;
}

bool job_id_is_sound(const char *id)
{
	static const char allowed[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_@[]";

	return *id >= '0' && *id <= '9' && !id[strspn(id, allowed)] && strlen(id) < JOB_ID_SIZE;
}

static const struct layout *layout_of(const char *data, size_t size)
{
	for (size_t i = 0; size >= sizeof(int32_t) && i < LENGTH(layouts); i++)
		if (layouts[i].version == int_at(data, 0))
			return &layouts[i];
	return NULL;
}

static int parse_header(const char *data, size_t size, struct job_file *ret, struct error *error)
{
	const struct layout *layout = layout_of(data, size);

	if (!layout && size >= sizeof(int32_t))
		return error_set(error, EPROTO, "has layout %d, and only those of PBS 14 to 23 are known",
				 int_at(data, 0));
	if (!layout || size < layout->size)
		return error_set(error, EBADMSG, "is cut short");
	if (!memchr(data + layout->id, '\0', JOB_ID_SIZE) || !job_id_is_sound(data + layout->id))
		return error_set(error, EBADMSG, "holds no job id, or one of over %d characters", JOB_ID_SIZE - 1);
	(void)TEXT_COPY(ret->id, data + layout->id);
	ret->uid = (uid_t)int_at(data, layout->uid);
	ret->flags = (uint32_t)int_at(data, layout->flags);
	ret->substate = layout->substate ? (uint32_t)int_at(data, layout->substate) : UINT64_MAX;
	memcpy(&ret->started, data + layout->started, sizeof(ret->started));
	return 0;
}

static int note_attribute(const char *name, const char *resource, const char *value, const struct layout *layout,
			  struct job_file *file)
{
	if (text_equal(name, "euser"))
		file->user = value;
	else if (text_equal(name, "exec_vnode"))
		file->vnodes = value;
	else if (text_equal(name, "exec_host2") || (text_equal(name, "exec_host") && !*file->hosts))
		file->hosts = value;
	else if (text_equal(name, "Resource_List") && text_equal(resource, "place"))
		file->place = value;
	else if (text_equal(name, "run_version"))
		return text_to_number(value, INT64_MAX, &file->run);
	else if (text_equal(name, "session_id"))
		return text_to_number(value, INT32_MAX, &file->session);
	else if (text_equal(name, "substate") && !layout->substate)
		return text_to_number(value, INT32_MAX, &file->substate);
	return 0;
}

/* The size of the record at the start of the data, which holds at least a record's header. */
static ssize_t parse_record(const char *data, size_t size, const struct layout *layout, struct job_file *file)
{
	const char *texts[3];
	size_t used = RECORD_HEADER_SIZE;

	for (size_t i = 0; i < LENGTH(texts); i++) {
		size_t length = (uint32_t)int_at(data, RECORD_LENGTHS_AT + (i + 1) * sizeof(int32_t));

		/* A value's length counts a stray byte after its NUL. */
		if (length > size - used || (length > 0 && !memchr(data + used, '\0', length)))
			return -EBADMSG;
		texts[i] = length > 0 ? data + used : "";
		used += length;
	}
	if ((uint32_t)int_at(data, RECORD_LENGTHS_AT) != used ||
	    note_attribute(texts[0], texts[1], texts[2], layout, file) < 0)
		return -EBADMSG;
	return (ssize_t)used;
}

int job_file_parse(const char *data, size_t size, struct job_file *ret, struct error *error)
{
	*ret = (struct job_file){.user = "", .vnodes = "", .hosts = "", .place = "", .data = ret->data};

	const struct layout *layout = layout_of(data, size);
	int r = parse_header(data, size, ret, error);
	if (r < 0 || !layout)
		return r;
	for (size_t at = layout->size;;) {
		if (size - at < RECORD_HEADER_SIZE)
			return error_set(error, EBADMSG, "is cut short");
		if (int_at(data, at + RECORD_LENGTHS_AT) == RECORD_END)
			break;
		ssize_t used = parse_record(data + at, size - at, layout, ret);
		if (used < 0)
			return error_set(error, EBADMSG, "is damaged or cut short at byte %zu", at);
		at += (size_t)used;
	}
	ret->run++;

	const char *missing = !*ret->user                   ? "euser"
			      : !*ret->vnodes               ? "exec_vnode"
			      : ret->substate == UINT64_MAX ? "substate"
							    : NULL;
	return missing ? error_set(error, EBADMSG, "lacks the attribute %s", missing) : 0;
}

/* Spares a login the bulk of other users' files. */
static bool is_anothers(int fd, uid_t uid)
{
	struct job_file file = {0};
	struct error unused;
	char header[HEADER_MAX];
	ssize_t size = uid == ANY_USER ? -1 : pread(fd, header, sizeof(header), 0);

	return size > 0 && parse_header(header, (size_t)size, &file, &unused) == 0 && file.uid != 0 && file.uid != uid;
}

int job_file_read(const char *path, uid_t uid, struct job_file *ret, struct error *error)
{
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return error_system(error, errno, "cannot be read");
	if (is_anothers(fd, uid))
		return error_set(error, ESRCH, "is another user's");
	ssize_t size = fd_read_all(fd, FILE_MAX, (struct deadline){0}, &ret->data);
	if (size < 0)
		return error_system(error, (int)size, "cannot be read");
	return job_file_parse(ret->data, (size_t)size, ret, error);
}

int job_file_of(const struct job *job, struct job_file *ret, struct error *error)
{
	int r = job_file_read(job->address, ANY_USER, ret, error);

	if (r == -ENOENT || (r == 0 && (ret->run != job->run || !text_equal(ret->id, job->id))))
		return error_set(error, ESRCH, "the job has left this node");
	return r < 0 ? error_set(error, r, "%s %s", job->address, error->text) : 0;
}

void job_file_free(struct job_file *file)
{
	free(file->data);
	*file = (struct job_file){0};
}

enum run_stage job_file_stage(const struct job_file *file)
{
	if (file->substate == SUBSTATE_SITE_TERMINATION)
		return RUN_TOLD_TO_END;
	if (file->substate >= SUBSTATE_EXITING && file->substate != SUBSTATE_AWAITING_SISTERS)
		return RUN_OVER;
	/* From SIGTERM to SIGKILL the substate still says "running". */
	return file->flags & (FLAG_TERMINATING | FLAG_OVER_LIMIT) ? RUN_TOLD_TO_END : RUN_GOES_ON;
}

enum job_state job_file_state(const struct job_file *file)
{
	if (job_file_stage(file) != RUN_GOES_ON)
		return JOB_ENDING;
	if (file->substate < SUBSTATE_PRERUN || file->substate == SUBSTATE_AWAITING_SISTERS)
		return JOB_STARTING;
	/* A sister stays in PRERUN until PBS itself starts something there. */
	return file->substate > SUBSTATE_RUNNING || (file->flags & FLAG_SUSPENDED) ? JOB_SUSPENDED : JOB_RUNNING;
}

bool job_file_is_primary(const struct job_file *file)
{
	return file->flags & FLAG_PRIMARY;
}

/* A job that has a checkpoint can go on in another process. */
pid_t job_file_script(const struct job_file *file)
{
	return file->substate == SUBSTATE_RUNNING && !(file->flags & FLAG_CHECKPOINTED) ? (pid_t)file->session : 0;
}
