/* A list is made of patterns, and a pattern of text and brackets. Its last bracket counts fastest. */
#include "slurm/hostlist.h"

#include <errno.h>
#include <string.h>

#include "base/range.h"
#include "base/text.h"

#define NAME_SIZE 256
#define SEPARATORS ", \t\n"
#define TEXT_ENDS "[]" SEPARATORS

/* Counts the numbers in the bracket that opens at *p, and steps past it. */
static int take_bracket(const char **p)
{
	struct range range;
	uint64_t count = 0;

	++*p;
	do {
		int r = range_take(p, &range);

		if (r < 0)
			return r == -ERANGE ? -E2BIG : r;
		count += range_size(&range);
		if (range_size(&range) > HOSTLIST_RANGE_MAX || count > HOSTLIST_NAMES_MAX)
			return -E2BIG;
	} while (**p != ']');
	++*p;
	return (int)count;
}

/* Counts the names of the pattern at *p, and steps past it. What follows relies on this check of its syntax. */
static int take_pattern(const char **p)
{
	int count = 1;

	for (*p += strcspn(*p, TEXT_ENDS); **p == '['; *p += strcspn(*p, TEXT_ENDS)) {
		int numbers = take_bracket(p);

		if (numbers < 0)
			return numbers;
		if (numbers > HOSTLIST_NAMES_MAX / count)
			return -E2BIG;
		count *= numbers;
	}
	return **p == ']' ? -EINVAL : count;
}

static int count_names(const char *pattern)
{
	return take_pattern(&pattern);
}

static int pattern_name(const char *pattern, uint64_t position, char name[NAME_SIZE])
{
	for (name[0] = '\0';;) {
		const char *bracket = pattern + strcspn(pattern, TEXT_ENDS);
		struct range range;

		if (text_append(name, NAME_SIZE, "%.*s", (int)(bracket - pattern), pattern) < 0)
			return -E2BIG;
		if (*bracket++ != '[')
			return 0;
		pattern = strchr(bracket, ']') + 1;

		const uint64_t each = (uint64_t)count_names(pattern);
		uint64_t offset = position / each;
		position %= each;
		while (range_take(&bracket, &range) == 0 && offset >= range_size(&range))
			offset -= range_size(&range);
		if (text_append(name, NAME_SIZE, "%0*u", range.width, (unsigned)(range.first + offset)) < 0)
			return -E2BIG;
	}
}

static int pattern_find(const char *pattern, const char *name)
{
	const size_t literal = strcspn(pattern, TEXT_ENDS);
	struct range range;

	if (strncmp(pattern, name, literal) != 0)
		return -ENOENT;
	name += literal;
	if (pattern[literal] != '[')
		return *name ? -ENOENT : 0;

	const char *bracket = pattern + literal + 1, *rest = strchr(bracket, ']') + 1;
	const int available = (int)strspn(name, "0123456789");
	for (uint64_t before = 0; range_take(&bracket, &range) == 0; before += range_size(&range)) {
		uint64_t number = 0;

		/* More digits may follow the bracket's own. Zeros pad a number to the range's width, and no further. */
		for (int digits = 1; digits <= available && number <= range.last; digits++) {
			number = number * 10 + (uint64_t)(name[digits - 1] - '0');
			if (number < range.first || number > range.last || digits < range.width ||
			    (digits > range.width && *name == '0'))
				continue;
			int position = pattern_find(rest, name + digits);
			if (position >= 0)
				return (int)(before + number - range.first) * count_names(rest) + position;
		}
	}
	return -ENOENT;
}

struct walk {
	const char *rest, *pattern;
	int before, count; /* the names of the earlier patterns, and of this one */
};

/* Steps to the next pattern. Returns 1, or 0 at the end of the list. */
static int walk_on(struct walk *walk)
{
	walk->pattern = walk->rest += strspn(walk->rest, SEPARATORS);
	if (!*walk->pattern)
		return 0;
	walk->before += walk->count;
	walk->count = take_pattern(&walk->rest);
	if (walk->count < 0)
		return walk->count;
	return walk->before + walk->count > HOSTLIST_NAMES_MAX ? -E2BIG : 1;
}

int hostlist_expand(const char *list, size_t max, struct strings *ret)
{
	struct walk walk = {.rest = list};
	char name[NAME_SIZE];
	int r;

	while ((r = walk_on(&walk)) > 0) {
		if ((size_t)walk.before + (size_t)walk.count > max)
			return -E2BIG;
		for (int i = 0; i < walk.count; i++) {
			r = pattern_name(walk.pattern, (uint64_t)i, name);
			if (r == 0)
				r = strings_add(ret, name);
			if (r < 0)
				return r;
		}
	}
	return r;
}

int hostlist_find(const char *list, const char *name)
{
	struct walk walk = {.rest = list};
	int r;

	if (strlen(name) >= NAME_SIZE)
		return -E2BIG;
	while ((r = walk_on(&walk)) > 0) {
		int position = pattern_find(walk.pattern, name);

		if (position >= 0)
			return walk.before + position;
	}
	return r < 0 ? r : -ENOENT;
}

int hostlist_at(const char *list, size_t position, char *buffer, size_t size)
{
	struct walk walk = {.rest = list};
	char name[NAME_SIZE];
	int r;

	while ((r = walk_on(&walk)) > 0) {
		if (position >= (size_t)walk.before + (size_t)walk.count)
			continue;
		r = pattern_name(walk.pattern, position - (size_t)walk.before, name);
		return r < 0 ? r : text_format(buffer, size, "%s", name);
	}
	return r < 0 ? r : -ENOENT;
}
