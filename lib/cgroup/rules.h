/* A device filter, as a list of rules. The first rule that covers a device decides; one that none covers is open. */
#pragma once

#include <limits.h>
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

/* What a v1 cgroup that denies by default allows, as in the line "c 195:* rwm" of its devices.list. */
#define V1_ANY UINT_MAX
struct v1_entry {
	bool block;
	unsigned major, minor;
	char access[4];
};

int v1_entry_parse(const char *line, struct v1_entry *ret);
