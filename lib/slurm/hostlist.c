#include "slurm/hostlist.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

#define RANGE_MAX 65536
#define NAMES_MAX (1 << 20)
#define SEPARATORS ", \t\n"

struct expansion {
	char name[256];
	size_t count, max;
	const char *sought;    /* stop at this name, */
	struct strings *names; /* or collect them all */
};

enum {
	FOUND = 1
};

static int expand(struct expansion *expansion, size_t used, const char *rest);

/* `ranges` is what follows an opening bracket. */
static int expand_ranges(struct expansion *expansion, size_t used, const char *ranges)
{
	const char *end = strchr(ranges, ']');

	if (!end)
		return -EINVAL;
	for (const char *p = ranges; p <= end; p++) {
		const char *digits = p;
		uint64_t first, last;

		if (text_take_number(&p, UINT32_MAX, &first) < 0)
			return -EINVAL;
		int width = (int)(p - digits);
		last = first;
		if (*p == '-') {
			p++;
			if (text_take_number(&p, UINT32_MAX, &last) < 0 || last < first)
				return -EINVAL;
		}
		if (*p != ',' && p != end)
			return -EINVAL;
		if (last - first >= RANGE_MAX)
			return -E2BIG;

		for (uint64_t number = first; number <= last; number++) {
			char *tail = expansion->name + used;

			if (text_format(tail, sizeof(expansion->name) - used, "%0*u", width, (unsigned)number) < 0)
				return -E2BIG;
			int r = expand(expansion, used + strlen(tail), end + 1);
			if (r != 0)
				return r;
		}
	}
	return 0;
}

/* Finishes the name of which `used` bytes stand, in every way that the rest of its pattern allows. */
static int expand(struct expansion *expansion, size_t used, const char *rest)
{
	size_t literal = strcspn(rest, "[]" SEPARATORS);

	if (used + literal >= sizeof(expansion->name))
		return -E2BIG;
	memcpy(expansion->name + used, rest, literal);
	expansion->name[used + literal] = '\0';
	if (rest[literal] == ']')
		return -EINVAL;
	if (rest[literal] == '[')
		return expand_ranges(expansion, used + literal, rest + literal + 1);

	if (expansion->sought && text_equal(expansion->name, expansion->sought))
		return FOUND;
	if (++expansion->count > expansion->max)
		return -E2BIG;
	return expansion->names ? strings_add(expansion->names, expansion->name) : 0;
}

static int expand_list(struct expansion *expansion, const char *list)
{
	for (list += strspn(list, SEPARATORS); *list; list += strspn(list, SEPARATORS)) {
		int r = expand(expansion, 0, list);

		if (r != 0)
			return r;
		/* The pattern was read to its end, so its brackets are in pairs. */
		for (list += strcspn(list, "[" SEPARATORS); *list == '['; list += strcspn(list, "[" SEPARATORS))
			list = strchr(list, ']');
	}
	return 0;
}

int hostlist_expand(const char *list, size_t max, struct strings *ret)
{
	return expand_list(&(struct expansion){.max = max, .names = ret}, list);
}

int hostlist_find(const char *list, const char *name)
{
	struct expansion expansion = {.max = NAMES_MAX, .sought = name};
	int r = expand_list(&expansion, list);

	if (r < 0)
		return r;
	return r == FOUND ? (int)expansion.count : -ENOENT;
}
