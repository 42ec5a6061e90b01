#include "pbs/share.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"

#define COUNT_MAX 1000000
#define BYTES_MAX (UINT64_C(1) << 60)

bool host_is(const char *name, const char *other)
{
	size_t length = strlen(name) < strlen(other) ? strlen(name) : strlen(other);

	return length > 0 && strncasecmp(name, other, length) == 0 && strchr(".", name[length]) &&
	       strchr(".", other[length]);
}

int hosts_parse(const char *text, struct strings *ret)
{
	CLEANUP(free_text) char *copy = strdup(text);

	for (char *rest = copy, *entry; rest && (entry = text_next(&rest, "+"));)
		if (strings_add(ret, strsep(&entry, ":/")) < 0)
			return -ENOMEM;
	return copy ? 0 : -ENOMEM;
}

/* A number, then perhaps k, m, g, t or p, then b for bytes or w for words. */
static int parse_size(const char *text, uint64_t *ret)
{
	static const char prefixes[] = "kKmMgGtTpP";
	unsigned shift = 0;

	if (text_take_number(&text, BYTES_MAX, ret) < 0)
		return -EBADMSG;
	if (*text && strchr(prefixes, *text))
		shift = 10 * (1 + (unsigned)(strchr(prefixes, *text++) - prefixes) / 2);
	if (text_equal_nocase(text, "w"))
		shift += 3;
	else if (*text && !text_equal_nocase(text, "b"))
		return -EBADMSG;
	if (*ret > BYTES_MAX >> shift)
		return -EBADMSG;
	*ret <<= shift;
	return 0;
}

/* Adds up "ncpus=2:mem=1024kb:ngpus=1". */
static int add_resources(char *rest, struct share *share)
{
	for (char *value; rest && (value = text_next(&rest, ":"));) {
		const char *name = strsep(&value, "=");
		bool is_size = text_equal_nocase(name, "mem");
		uint64_t amount, *sum = is_size                            ? &share->memory
					: text_equal_nocase(name, "ncpus") ? &share->cpus
					: text_equal_nocase(name, "ngpus") ? &share->gpus
									   : NULL;

		if (!sum)
			continue;
		if (!value || (is_size ? parse_size(value, &amount) : text_to_number(value, COUNT_MAX, &amount)) < 0 ||
		    (*sum += amount) > (is_size ? BYTES_MAX : COUNT_MAX))
			return -EBADMSG;
	}
	return 0;
}

static bool place_has(const char *place, const char *word)
{
	for (const char *p = place; *p; p += strcspn(p, ":"), p += *p == ':')
		if (strcspn(p, ":") == strlen(word) && strncasecmp(p, word, strlen(word)) == 0)
			return true;
	return false;
}

static size_t count_chunks(const char *vnodes)
{
	size_t count = 0;

	for (; *vnodes; vnodes++)
		count += *vnodes == '(';
	return count;
}

/* exec_vnode reads "(a:ncpus=1)+(b[0]:ncpus=4+b[1]:mem=2gb)": a chunk in each bracket, on one host's vnodes. */
int share_of_node(const struct job_file *file, const char *node, struct share *ret, struct error *error)
{
	CLEANUP(free_text) char *vnodes = strdup(file->vnodes);
	CLEANUP(strings_free) struct strings hosts = {0};
	bool found = false, host_is_divided = false;
	size_t chunks = 0;

	*ret = (struct share){0};
	if (!vnodes || hosts_parse(file->hosts, &hosts) < 0)
		return error_system(error, ENOMEM, "cannot read the job's exec_vnode");
	/* A vnode can have any name, but exec_host lists the chunks' hosts in the same order. */
	bool paired = hosts.count == count_chunks(vnodes);

	for (char *rest = vnodes, *resources; (resources = text_next(&rest, "+)"));) {
		chunks += *resources == '(';
		resources += *resources == '(';
		char *vnode = strsep(&resources, ":");
		bool is_whole_host = host_is(vnode, node);

		if (!host_is(strsep(&vnode, "["), node) &&
		    !(paired && chunks > 0 && chunks <= hosts.count && host_is(hosts.items[chunks - 1], node)))
			continue;
		found = true;
		host_is_divided |= !is_whole_host;
		if (add_resources(resources, ret) < 0)
			return error_set(error, EBADMSG, "ncpus, mem or ngpus in the job's exec_vnode is no amount");
	}
	ret->exclusive = place_has(file->place, "exclhost") || (place_has(file->place, "excl") && !host_is_divided);
	if (!found)
		return error_set(error, ENOENT,
				 "the job's exec_vnode has nothing on %s; if PBS has another name for this node, "
				 "an admin must set nodename",
				 node);
	return 0;
}

int share_of_job(const struct scheduler *scheduler, const struct job *job, struct share *ret, struct error *error)
{
	CLEANUP(job_file_free) struct job_file file = {0};
	int r = job_file_of(job, &file, error);

	return r < 0 ? r : share_of_node(&file, scheduler->node, ret, error);
}
