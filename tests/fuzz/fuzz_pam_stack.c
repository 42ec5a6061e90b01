/* libFuzzer target: any text as sshd's PAM file must be read and walked safely, and `disable` must undo `enable`. */
#include "doctor/pam_person.h"
#include "doctor/pam_plan.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};
	CLEANUP(pam_plan_free) struct pam_plan enable = {0};
	CLEANUP(pam_plan_free) struct pam_plan disable = {0};
	struct settings settings = {.admins = "wheel", .enforce = true};
	const char *root = fuzz_root();
	struct error error;

	fuzz_put(PAM_SITE_DIR "/sshd", data, size);
	if (pam_stack_read(&stack, &(struct pam_source){root, "sshd", NULL}, "account", &error) == 0)
		(void)pam_person_walk(&(struct pam_person){PERSON_LOCAL, .service = "sshd", .settings = &settings},
				      &stack);

	/* A text that already has our markers is undone further than to itself. */
	if (pam_plan_enable(&enable, root, "sshd", &error) < 0 || enable.count != 1 ||
	    strstr(enable.items->before, "gpu-adopt"))
		return 0;
	fuzz_put(PAM_SITE_DIR "/sshd", enable.items->after, strlen(enable.items->after));
	if (pam_plan_disable(&disable, root, "sshd", &error) < 0 || disable.count != 1 ||
	    !text_equal(disable.items->after, enable.items->before))
		abort();
	return 0;
}
