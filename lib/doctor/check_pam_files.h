/* The part of check_pam() that needs no walk. */
#pragma once

#include "doctor/doctor.h"

/* Reports lines that libpam cannot use. False if there is one, since a walk would only repeat it. */
bool check_pam_syntax(struct doctor *doctor);

/* Reports modules and helper programs that are missing or do not load. */
void check_pam_modules(struct doctor *doctor);

/* For a stack that has neither our line nor pam_slurm_adopt's. */
void check_pam_absent(struct doctor *doctor);

struct finding *pam_finding(struct doctor *doctor, enum level level, const char *id, const struct pam_entry *entry,
			    const char *format, ...) PRINTF(5, 6);
