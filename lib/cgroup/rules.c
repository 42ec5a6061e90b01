#include "cgroup/rules.h"

#include <errno.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/text.h"

int rules_add(struct rules *rules, struct rule rule)
{
	struct rule *slot = LIST_ADD(rules);

	if (!slot)
		return -ENOMEM;
	*slot = rule;
	return 0;
}

void rules_free(struct rules *rules)
{
	free(rules->items);
	*rules = (struct rules){0};
}

const struct rule *rules_match(const struct rules *rules, bool block, unsigned major, unsigned minor)
{
	FOR_EACH(rule, rules)
		if (rule->block == block && rule->major == major && rule->first_minor <= minor &&
		    minor <= rule->last_minor)
			return rule;
	return NULL;
}

bool rules_close(const struct rules *rules, bool block, unsigned major, unsigned minor)
{
	const struct rule *rule = rules_match(rules, block, major, minor);

	return rule && !rule->open;
}

/* A number or a star, and the character that must follow it. */
static bool take_number(const char **text, char end, unsigned *ret)
{
	uint64_t number = V1_ANY;

	if (**text == '*')
		++*text;
	else if (text_take_number(text, V1_ANY - 1, &number) < 0)
		return false;
	*ret = (unsigned)number;
	return *(*text)++ == end;
}

int v1_entry_parse(const char *line, struct v1_entry *ret)
{
	*ret = (struct v1_entry){.block = *line == 'b'};
	line = text_after(line, ret->block ? "b " : "c ");
	if (!line || !take_number(&line, ':', &ret->major) || !take_number(&line, ' ', &ret->minor))
		return -EBADMSG;
	return TEXT_COPY(ret->access, line);
}
