#include "cgroup/rules.h"

#include <errno.h>
#include <stdlib.h>

#include "base/list.h"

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
