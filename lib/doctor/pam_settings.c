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

		if (pam_entry_is(entry, PAM_OUR_MODULE) && !strings_contain(arguments, PAM_FENCE_ONLY)) {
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

void pam_settings_in_force(const char *root, struct settings *ret)
{
	CLEANUP(strings_free) struct strings files = {0};
	struct error unused;

	if (load_from(root, "sshd", ret))
		return;
	int r = paths_matching(&files, "%s" PAM_SITE_DIR "/*", root);
	FOR_EACH(file, &files)
		/* sshd.bak, sshd~ and sshd.rpmsave are copies that no service reads. */
		if (!strpbrk(path_name(*file), ".~") && load_from(root, path_name(*file), ret))
			return;
	(void)settings_load(ret, root, 0, NULL, &unused);
	if (r == 0)
		ret->enforce = false;
}
