#include "cgroup/filter.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "cgroup/program.h"
#include "config.h"

#define PROGRAM_NAME "gpu_adopt"
#define V1_LIST_MAX (1 << 20)
#define MAJOR_MAX 511
#define USUAL_LAST_MINOR 255
#define PROGRAMS_MAX 64 /* the kernel's limit for one cgroup */

/* The device programs that are attached to one cgroup. */
struct attached {
	__u32 flags;
	__u32 count;
	__u32 ids[PROGRAMS_MAX];
};

static int open_and_query(const char *dir, struct attached *ret)
{
	CLEANUP(close_fd) int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	*ret = (struct attached){.count = PROGRAMS_MAX};
	if (fd < 0 || bpf_prog_query(fd, BPF_CGROUP_DEVICE, 0, &ret->flags, ret->ids, &ret->count) < 0)
		return -errno;
	return take_fd(&fd);
}

static int program_load(const struct rules *rules)
{
	CLEANUP(device_program_free) struct device_program program = {0};

	if (device_program_build(rules, &program) < 0)
		return -ENOMEM;
	/* Before Linux 5.11 programs are charged to this limit. No verifier log is asked for: a full one fails. */
	(void)setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
#if HAVE_BPF_PROG_LOAD
	int fd = bpf_prog_load(BPF_PROG_TYPE_CGROUP_DEVICE, PROGRAM_NAME, "MIT", program.items, program.count, NULL);
#else
	const struct bpf_load_program_attr attributes = {
		.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE,
		.name = PROGRAM_NAME,
		.insns = program.items,
		.insns_cnt = program.count,
		.license = "MIT",
	};
	int fd = bpf_load_program_xattr(&attributes, NULL, 0);
#endif
	return fd < 0 ? -errno : fd;
}

int filter_try_load(void)
{
	CLEANUP(close_fd) int program = program_load(&(struct rules){0});

	return program < 0 ? program : 0;
}

static int program_info(__u32 id, struct bpf_prog_info *ret)
{
	CLEANUP(close_fd) int fd = bpf_prog_get_fd_by_id(id);
	__u32 size = sizeof(*ret);

	*ret = (struct bpf_prog_info){0};
	return fd < 0 || bpf_obj_get_info_by_fd(fd, ret, &size) < 0 ? -errno : take_fd(&fd);
}

/*
 * The program that runs for `dir` only while `dir` has none of its own: one that the nearest ancestor with programs
 * attached without ALLOW_MULTI, as Slurm does. Sets info->id to 0 if there is none.
 */
static int find_overridable(const char *dir, struct bpf_prog_info *info, int *ret_fd)
{
	char ancestor[PATH_SIZE], marker[8];
	struct attached attached = {0};

	(void)TEXT_COPY(ancestor, dir);
	while (attached.count == 0) {
		path_to_parent(ancestor);
		if (!*ancestor || attribute_read(ancestor, "cgroup.controllers", marker, sizeof(marker)) == -ENOENT)
			return 0;
		CLEANUP(close_fd) int fd = open_and_query(ancestor, &attached);
		if (fd < 0)
			return fd;
	}
	if (attached.flags & BPF_F_ALLOW_MULTI)
		return 0;
	*ret_fd = program_info(attached.ids[0], info);
	return *ret_fd < 0 ? *ret_fd : 0;
}

static int apply_v2(const char *dir, int program)
{
	struct bpf_prog_info inherited = {0}, old;
	CLEANUP(close_fd) int inherited_fd = -1;
	struct attached before;
	bool has_inherited = false;

	CLEANUP(close_fd) int cgroup = open_and_query(dir, &before);
	int r = cgroup < 0 ? cgroup : find_overridable(dir, &inherited, &inherited_fd);
	/* Each step that Slurm starts replaces the job's program, perhaps just as we reach for it. */
	if (cgroup >= 0 && r == -ENOENT)
		r = find_overridable(dir, &inherited, &inherited_fd);
	if (r < 0)
		return r;

	/* Ours alone would switch Slurm's program off here and open what it denies, so Slurm's goes first. */
	for (__u32 i = 0; i < before.count; i++)
		has_inherited |= before.ids[i] == inherited.id;
	if (inherited.id && !has_inherited &&
	    bpf_prog_attach(inherited_fd, cgroup, BPF_CGROUP_DEVICE, BPF_F_ALLOW_MULTI) < 0)
		return -errno;
	if (bpf_prog_attach(program, cgroup, BPF_CGROUP_DEVICE, BPF_F_ALLOW_MULTI) < 0)
		return -errno;

	/* The pair that an earlier call attached goes last, so that the cgroup is never without a filter. */
	for (__u32 i = 0; i < before.count; i++) {
		CLEANUP(close_fd) int fd = program_info(before.ids[i], &old);

		if (fd < 0)
			return fd;
		bool replaced =
			text_equal(old.name, PROGRAM_NAME) || (inherited.id && text_equal(old.name, inherited.name));
		if (replaced && old.id != inherited.id && bpf_prog_detach2(fd, cgroup, BPF_CGROUP_DEVICE) < 0)
			return -errno;
	}
	return 0;
}

static int apply_v2_as_fallback(const char *dir, int program)
{
	CLEANUP(close_fd) int cgroup = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* With any other flag than Slurm's own, Slurm's attach would fail, and from 25.05 the step with it. */
	return cgroup < 0 || bpf_prog_attach(program, cgroup, BPF_CGROUP_DEVICE, BPF_F_ALLOW_OVERRIDE) < 0 ? -errno : 0;
}

static int load_and_attach(const struct cgroup *cgroup, const struct rules *rules, int (*attach)(const char *, int),
			   struct error *error)
{
	CLEANUP(close_fd) int program = program_load(rules);

	if (program < 0)
		return error_system(error, program, "the kernel refused the eBPF device filter");
	int r = attach(cgroup->dir, program);
	return r < 0 ? error_system(error, r, "cannot attach the eBPF device filter to %s", cgroup->dir) : 0;
}

int filter_apply_as_fallback(const struct cgroup *cgroup, const struct rules *rules, struct error *error)
{
	return load_and_attach(cgroup, rules, apply_v2_as_fallback, error);
}

/* Our program among those of a cgroup; -ENOENT if it has none. */
static int find_ours(const struct attached *attached)
{
	struct bpf_prog_info info;

	for (__u32 i = 0; i < attached->count; i++) {
		CLEANUP(close_fd) int fd = program_info(attached->ids[i], &info);

		if (fd >= 0 && text_equal(info.name, PROGRAM_NAME))
			return take_fd(&fd);
	}
	return -ENOENT;
}

int filter_remove(const struct cgroup *cgroup, struct error *error)
{
	struct attached attached;
	CLEANUP(close_fd) int fd = open_and_query(cgroup->dir, &attached);
	CLEANUP(close_fd) int program = fd < 0 ? fd : find_ours(&attached);

	int r = program >= 0 && bpf_prog_detach2(program, fd, BPF_CGROUP_DEVICE) < 0 ? -errno : program;
	return r >= 0 || r == -ENOENT ? 0 : error_system(error, r, "cannot take the device filter off %s", cgroup->dir);
}

bool filter_is_on(const struct cgroup *cgroup)
{
	struct attached attached;
	CLEANUP(close_fd) int fd = open_and_query(cgroup->dir, &attached);
	CLEANUP(close_fd) int program = fd < 0 ? fd : find_ours(&attached);

	return program >= 0;
}

int filter_is_foreign(const struct cgroup *cgroup, struct error *error)
{
	struct attached attached;
	struct bpf_prog_info info;
	CLEANUP(close_fd) int fd = open_and_query(cgroup->dir, &attached);

	if (fd < 0)
		return error_system(error, fd, "cannot list the eBPF programs of %s", cgroup->dir);
	if (attached.count == 0 || (attached.flags & BPF_F_ALLOW_MULTI))
		return 0;
	/* A program that has just gone was replaced by a step that the scheduler is starting. */
	CLEANUP(close_fd) int program = program_info(attached.ids[0], &info);
	if (program < 0 && program != -ENOENT)
		return error_system(error, program, "cannot read the eBPF program of %s", cgroup->dir);
	return !text_equal(info.name, PROGRAM_NAME);
}

int filter_v1_lines(const struct rules *rules, filter_writer *writer, const void *context)
{
	char line[64];

	/* v1 knows no ranges, and a wildcard could have no exceptions. */
	FOR_EACH(rule, rules) {
		for (unsigned minor = rule->first_minor; minor <= rule->last_minor; minor++) {
			if (rules_match(rules, rule->block, rule->major, minor) != rule)
				continue;
			(void)TEXT_FORMAT(line, "%c %u:%u rwm", rule->block ? 'b' : 'c', rule->major, minor);
			int r = writer(rule->open ? "devices.allow" : "devices.deny", line, context);
			if (r < 0)
				return r;
		}
	}
	return 0;
}

/* The last minor that matters of a major in which something closes, or 0. */
static unsigned last_minor(const struct rules *rules, bool block, unsigned major)
{
	unsigned last = 0;

	FOR_EACH(rule, rules) {
		if (rule->open || rule->block != block || rule->major != major)
			continue;
		last = last > rule->last_minor ? last : rule->last_minor;
		last = last > USUAL_LAST_MINOR ? last : USUAL_LAST_MINOR;
	}
	return last;
}

static int allow_rest_of_major(const struct v1_entry *entry, unsigned major, const struct rules *rules,
			       filter_writer *writer, const void *context)
{
	const unsigned last = last_minor(rules, entry->block, major);
	const char type = entry->block ? 'b' : 'c';
	char line[64];
	int r = 0;

	if (last == 0) {
		(void)TEXT_FORMAT(line, "%c %u:* %s", type, major, entry->access);
		return writer("devices.allow", line, context);
	}
	for (unsigned minor = 0; r == 0 && minor <= last; minor++) {
		(void)TEXT_FORMAT(line, "%c %u:%u %s", type, major, minor, entry->access);
		if (!rules_close(rules, entry->block, major, minor))
			r = writer("devices.allow", line, context);
	}
	return r;
}

/* Where the default is to deny, a denial only removes an entry that reads the same, and leaves a wildcard alone. */
int filter_v1_narrowing(char *devices_list, const struct rules *rules, filter_writer *writer, const void *context)
{
	struct v1_entry entry;
	int r = 0;

	for (const char *line; r == 0 && (line = text_next(&devices_list, "\n"));) {
		bool is_in_the_way = false;

		if (v1_entry_parse(line, &entry) < 0 || entry.minor != V1_ANY)
			continue;
		FOR_EACH(rule, rules)
			is_in_the_way |= !rule->open && rule->block == entry.block &&
					 (entry.major == V1_ANY || entry.major == rule->major);
		/* Every major, since a driver that is loaded later gets a new one. */
		for (unsigned major = 0; is_in_the_way && r == 0 && major <= MAJOR_MAX; major++)
			if (entry.major == V1_ANY || entry.major == major)
				r = allow_rest_of_major(&entry, major, rules, writer, context);
		if (is_in_the_way && r == 0)
			r = writer("devices.deny", line, context);
	}
	return r;
}

static int write_v1_line(const char *file, const char *line, const void *dir)
{
	int r = attribute_write(dir, file, "%s", line);

	/* An "allow" only takes back an earlier denial of ours. The kernel refuses one that the parent denies. */
	return r == -EPERM && text_equal(file, "devices.allow") ? 0 : r;
}

int filter_apply(const struct cgroup *cgroup, const struct rules *rules, struct error *error)
{
	CLEANUP(free_text) char *list = NULL;
	char path[PATH_SIZE + 16];

	if (cgroup_is_v2(cgroup))
		return load_and_attach(cgroup, rules, apply_v2, error);

	(void)TEXT_FORMAT(path, "%s/devices.list", cgroup->dir);
	int r = (int)file_read(path, V1_LIST_MAX, &list);
	if (r >= 0)
		r = filter_v1_narrowing(list, rules, write_v1_line, cgroup->dir);
	if (r == 0)
		r = filter_v1_lines(rules, write_v1_line, cgroup->dir);
	return r < 0 ? error_system(error, r, "cannot set the device rules of %s", cgroup->dir) : 0;
}
