/* A device filter, as a list of rules. The first rule that covers a device decides; one that none covers is open. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct rule {
	bool block; /* else a character device */
	unsigned major;
	unsigned first_minor, last_minor;
	bool open; /* "not closed by us": another filter may still deny it */
};

struct rules {
	struct rule *items;
	size_t count;
};

int rules_add(struct rules *rules, struct rule rule);
void rules_free(struct rules *rules);

/* The rule that decides for a device, or NULL. */
const struct rule *rules_match(const struct rules *rules, bool block, unsigned major, unsigned minor);
bool rules_close(const struct rules *rules, bool block, unsigned major, unsigned minor);
