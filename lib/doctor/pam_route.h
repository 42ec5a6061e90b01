/* The way that one kind of person takes through a node's stack, with the modules that are really installed. */
#pragma once

#include "doctor/doctor.h"

struct pam_route {
	bool admitted;
	const struct pam_entry *cause; /* the entry that decided, or NULL */

	/* Each is NULL unless it was reached */
	const struct pam_entry *ours, *slurm_line;
	const struct pam_entry *before_gate; /* the last one ahead of the adopting module's line */
	const struct pam_entry *logind;      /* the last pam_systemd that would move the login */
	const struct pam_entry *short_cut;   /* a stand-in of `enable` that skipped other entries */
	const struct pam_entry *open_access; /* a pam_access whose rules refuse nobody */
};

/* Takes the service and the settings from the doctor. Modules that are not installed fail only with `as_installed`. */
struct pam_route route_walk(const struct doctor *doctor, enum pam_phase phase, struct pam_person person,
			    bool as_installed);

/* 1 and the file of an entry's module, 0 if it has none, or -1 if that cannot be told, as in a partial image. */
int module_locate(const struct doctor *doctor, const struct pam_entry *entry, char ret[PATH_SIZE]);
