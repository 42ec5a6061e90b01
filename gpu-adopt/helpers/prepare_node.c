/*
 * prepare-node: run at boot. It mounts the directory for `gpu-adopt use` before any job starts, since a job with a
 * mount namespace of its own would not see a later mount.
 */
#include <stdio.h>

#include "doctor/pam_settings.h"
#include "login/choice.h"

#define LOCK_MILLISECONDS 5000

int main(void)
{
	struct settings settings;
	struct error error;

	pam_settings_in_force("", &settings);
	if (!settings.enforce || choices_provide(deadline_in(LOCK_MILLISECONDS), &error) == 0)
		return 0;
	puts(error.text);
	return 1;
}
