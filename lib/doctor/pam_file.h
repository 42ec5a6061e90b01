/* Which PAM files may be edited, and putting an edit in place. */
#pragma once

#include "doctor/pam_stack.h"

struct pam_change {
	char path[PATH_SIZE];     /* to write */
	char original[PATH_SIZE]; /* where `before` was read: the same, or the vendor's file */
	char *before;
	char *after; /* NULL: remove the file */
};

/* Who would overwrite an edit to the file, such as "authselect", or NULL. */
const char *pam_file_generator(const char *path, const char *text);

/* Refuses text that does not mean what it seems to, or not to every libpam. */
int pam_file_check(const char *path, const char *text, struct error *error);

/* Turns a change to the vendor's file of a service into a marked copy in /etc/pam.d. */
int pam_change_copy_vendor_file(struct pam_change *change, const struct pam_source *source, struct error *error);

/* Takes that mark off again, and removes the copy if nothing else in it has changed. */
void pam_change_undo_copy(struct pam_change *change);

/* Replaces the file in one step, keeping its owner, mode and SELinux label. Never writes outside the root. */
int pam_change_write(const struct pam_change *change, const char *root, struct error *error);
