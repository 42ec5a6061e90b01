/*
 * fence-user UID [PID]: puts up the fence for one user. systemd runs it in the user's slice, before anything of theirs
 * starts there. For a cron or at job the module names a process to take in first. A failure is one line.
 */
#include <limits.h>

#include "base/cleanup.h"
#include "base/program.h"
#include "doctor/pam_settings.h"
#include "login/fence.h"
#include "login/runtime_dir.h"

/* Time to say why, before the module gives up. */
#define RESERVE_MILLISECONDS 300

int main(int argc, char *argv[])
{
	const struct deadline deadline = deadline_in(FENCE_MILLISECONDS - RESERVE_MILLISECONDS);
	struct settings settings;
	uint64_t uid, pid = 0;
	struct error error;

	program_close_inherited();
	if (argc < 2 || argc > 3 || text_to_number(argv[1], UINT32_MAX, &uid) < 0 ||
	    (argc == 3 && text_to_number(argv[2], INT_MAX, &pid) < 0)) {
		puts("fence-user is a part of pam_gpu_adopt, and not for use by hand");
		return 2;
	}
	if (uid == 0)
		return 0;
	/* A look-up of the user may hang. systemd would wait for good, and each login for pam_systemd's two minutes. */
	alarm((FENCE_MILLISECONDS + 999) / 1000);
	pam_settings_in_force("", &settings);
	if (!settings.enforce)
		(void)runtime_dir_redirect((uid_t)uid);
	int r = pid ? fence_enter((uid_t)uid, (pid_t)pid, deadline, &error) : 0;
	if (r == 0)
		r = fence_from_within((uid_t)uid, &settings, deadline, &error);
	if (r < 0 || pid)
		puts(r < 0 ? error.text : FENCE_STANDS);
	return r < 0;
}
