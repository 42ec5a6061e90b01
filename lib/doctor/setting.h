/* Where each of our settings is given: in the file, or on the module's lines. */
#pragma once

#include "doctor/doctor.h"

struct assignment {
	char file[PATH_SIZE];
	unsigned line;
	bool is_argument;
	char key[64];
	char *text; /* "key = value", as written */
};

struct assignments {
	struct assignment *items;
	size_t count;
};

/* The file's first, then the arguments, which win. What cannot be read is left out. */
void assignments_read(const struct doctor *doctor, struct assignments *ret);
void assignments_free(struct assignments *assignments);

/* The settings as one line of our module sees them, or with NULL as the file gives them. */
int settings_of_entry(const struct doctor *doctor, const struct pam_entry *entry, struct settings *ret,
		      struct error *error);
