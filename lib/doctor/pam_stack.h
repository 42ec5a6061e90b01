/* A service's PAM stack, read as libpam reads it, with the file and line of each entry. */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "doctor/pam_line.h"

#define PAM_OUR_MODULE "pam_gpu_adopt.so"
#define PAM_SLURM_MODULE "pam_slurm_adopt.so"

/* The argument of the module's lines in the stacks of cron and atd. */
#define PAM_FENCE_ONLY "fence-only"

#define PAM_SITE_DIR "/etc/pam.d"
#define PAM_VENDOR_DIR "/usr/lib/pam.d"

/* A stack beyond these limits is not read. The depth is libpam's own: an include below it is a broken entry. */
#define PAM_FILE_MAX (64 << 10)
#define PAM_INCLUDES_MAX 128
#define PAM_ENTRIES_MAX 1024
#define PAM_DEPTH_MAX 16

enum pam_entry_kind {
	PAM_ENTRY_MODULE,
	PAM_ENTRY_SUBSTACK, /* its entries follow, one level down */
	PAM_ENTRY_BROKEN,   /* a malformed line or a missing include, which answers PAM_PERM_DENIED */
};

struct pam_span {
	unsigned first, last;
};

struct pam_entry {
	enum pam_entry_kind kind;
	unsigned level; /* of substacks */
	int actions[PAM_ANSWERS];
	char *module; /* or the file to include, as written; may be empty */
	struct strings arguments;
	const char *file;
	struct pam_span lines;
	struct pam_span origin; /* the lines of the service's own file that lead here */
};

struct pam_stack {
	struct pam_entry *items;
	size_t count;
	struct strings files; /* every file read, the service's first; with the root, and links followed */
	bool from_other;      /* the service has no entry of this type, so these are those of "other" */
};

/* Text to read in place of a file, so that an edit can be judged before it is written. */
struct pam_draft {
	char path[PATH_SIZE];
	char *text;
};

struct pam_drafts {
	struct pam_draft *items;
	size_t count;
};

struct pam_source {
	const char *root; /* "" on a live system */
	const char *service;
	const struct pam_drafts *drafts; /* or NULL */
};

/* Reads the entries of one type, such as "session". The stack starts out zeroed, and is to be freed in any case. */
int pam_stack_read(struct pam_stack *stack, const struct pam_source *source, const char *type, struct error *error);
void pam_stack_free(struct pam_stack *stack);

/* Whether the entry calls that module, from whichever directory. */
bool pam_entry_is(const struct pam_entry *entry, const char *module);

/* Whether it calls our module for logins, and not for the fence alone. */
bool pam_entry_adopts(const struct pam_entry *entry);

/* The index at which a jump from entry `from` lands: the count at the very end, SIZE_MAX if it overshoots. */
size_t pam_stack_jump(const struct pam_stack *stack, size_t from, int distance);

/* 1 if the service's session stack has an entry that adopts, 0 if not, negative errno if it cannot be read. */
int pam_stack_has_session_line(const char *root, const char *service, struct error *error);

/* sshd.bak, sshd~ and sshd.rpmsave are copies that no service reads. */
bool pam_path_is_copy(const char *path);

bool pam_service_has_file(const char *root, const char *service);
