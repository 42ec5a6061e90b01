/* What the well-known modules answer for a kind of person, and so whether a stack admits them. */
#pragma once

#include "doctor/pam_walk.h"
#include "login/settings.h"

#define PAM_GROUP_SEPARATORS ", \t"

enum pam_person_kind {
	PERSON_ROOT,
	PERSON_ADMIN, /* a local user who is in every group of `admins` */
	PERSON_LOCAL,
	PERSON_DIRECTORY,
};

struct pam_person {
	enum pam_person_kind kind;
	bool has_job;
	bool listed; /* passes the site's own lists and conditions, which are not read: pam_access and its like */
	bool module_missing;
	const char *service;
	const struct settings *settings;
};

/* A module that is not known succeeds. */
int pam_person_answer(const struct pam_person *person, const struct pam_entry *entry);

struct pam_outcome pam_person_walk(const struct pam_person *person, const struct pam_stack *stack);
