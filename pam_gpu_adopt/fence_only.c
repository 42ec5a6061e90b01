#include "fence_only.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "base/program.h"
#include "doctor/pam_settings.h"
#include "login/account.h"
#include "login/fence.h"

bool fence_only_is_asked(int argc, const char **argv)
{
	for (int i = 0; i < argc; i++)
		if (text_equal(argv[i], PAM_FENCE_ONLY))
			return true;
	return false;
}

int fence_only(const struct call *call, const struct passwd *account)
{
	CLEANUP(free_text) char *output = NULL;
	struct settings settings;
	struct error error;
	char uid[16], pid[16];

	if (!file_exists(SYSTEMD_MARK) && errno == ENOENT)
		return PAM_IGNORE;
	pam_settings_in_force(SYSTEM_ROOT, &settings);
	if (!account_is_fenced(account, &settings))
		return PAM_IGNORE;

	(void)TEXT_FORMAT(uid, "%u", account->pw_uid);
	(void)TEXT_FORMAT(pid, "%d", getpid());
	const char *const argv[] = {HELPER("fence-user"), uid, pid, NULL};
	int r = program_run(argv, NULL, deadline_in(FENCE_MILLISECONDS), &output, &error);

	/* atd reaps every child itself, so the helper's exit status may be lost, and its word has to do. */
	const char *said = output ? text_trim(output) : "";
	const bool is_fenced = text_equal(said, FENCE_STANDS);
	report_fence(call, account, is_fenced ? NULL : r < 0 && !*said ? error.text : said);
	return is_fenced ? PAM_SUCCESS : PAM_SESSION_ERR;
}
