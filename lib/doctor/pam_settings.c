#include "doctor/pam_settings.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "doctor/pam_stack.h"

/* Whether the stack has the line that adopts, or may have it. */
static bool load_from(const char *root, const char *service, struct settings *ret)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};
	struct error unused;

	int r = pam_stack_read(&stack, &(struct pam_source){.root = root, .service = service}, "session", &unused);
	FOR_EACH(entry, &stack) {
		const struct strings *arguments = &entry->arguments;

		if (pam_entry_adopts(entry)) {
			(void)settings_load(ret, root, (int)arguments->count, (const char *const *)arguments->items,
					    &unused);
			return true;
		}
	}
	/* A passing shortage must not lift the fence. */
	if (r != -ENOMEM && r != -EMFILE && r != -ENFILE && r != -EIO)
		return false;
	(void)settings_load(ret, root, 0, NULL, &unused);
	return true;
}

/* Returns 1 if a service other than `apart_from` has the line. */
static int load_from_other(const char *root, const char *apart_from, struct settings *ret, char ret_name[PATH_SIZE])
{
	CLEANUP(strings_free) struct strings files = {0};
	int r = paths_matching(&files, "%s" PAM_SITE_DIR "/*", root);

	FOR_EACH(file, &files) {
		const char *name = path_name(*file);

		if (!pam_path_is_copy(name) && !text_equal(name, apart_from) && load_from(root, name, ret)) {
			(void)text_copy(ret_name, PATH_SIZE, name);
			return 1;
		}
	}
	return r;
}

void pam_settings_in_force(const char *root, struct settings *ret)
{
	char name[PATH_SIZE];
	struct error unused;

	int r = load_from(root, "sshd", ret) ? 1 : load_from_other(root, "sshd", ret, name);
	if (r > 0)
		return;
	(void)settings_load(ret, root, 0, NULL, &unused);
	if (r == 0)
		ret->enforce = false;
}

bool pam_other_service_adopts(const char *root, const char *apart_from, char ret[PATH_SIZE])
{
	struct settings unused;

	return load_from_other(root, apart_from, &unused, ret) > 0;
}
