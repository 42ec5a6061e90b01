#include "fence_only.h"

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

	if (!file_exists(SYSTEMD_MARK))
		return PAM_IGNORE;
	pam_settings_in_force(SYSTEM_ROOT, &settings);
	if (!account_is_fenced(account, &settings))
		return PAM_IGNORE;

	(void)TEXT_FORMAT(uid, "%u", account->pw_uid);
	(void)TEXT_FORMAT(pid, "%d", getpid());
	const char *const argv[] = {HELPER("fence-user"), uid, pid, NULL};
	int r = program_run(argv, NULL, deadline_in(FENCE_MILLISECONDS), &output, &error);
	report_fence(call, account, r < 0 ? error.text : NULL);
	return r < 0 ? PAM_SESSION_ERR : PAM_SUCCESS;
}
