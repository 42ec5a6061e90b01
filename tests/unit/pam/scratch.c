#include "scratch.h"

#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "transcript.h"

int scratch_setup(void **state)
{
	int r = image_setup(state);

	if (r == 0)
		put(SETTINGS, "admins = no-such-group, " ADMIN "\n");
	return r;
}

void put_debian(const char *account)
{
	put(SSHD,
	    "# The SSH server\n"
	    "account    required     pam_nologin.so\n"
	    "@include common-account\n"
	    "%s"
	    "@include common-session\n"
	    "session    required     pam_env.so # [1]\n"
	    "\n# Passwords\n"
	    "password   required     pam_unix.so\n",
	    account);
	put("/etc/pam.d/common-account", "account\t[success=1 new_authtok_reqd=done default=ignore]\tpam_unix.so \n"
					 "account\trequisite\t\t\tpam_deny.so\n"
					 "account\trequired\t\t\tpam_permit.so\n");
	put("/etc/pam.d/common-session", "session\t[default=1]\t\t\tpam_permit.so\n"
					 "session\trequisite\t\t\tpam_deny.so\n"
					 "session\trequired\t\t\tpam_permit.so\n"
					 "session\toptional\tpam_systemd.so \n");
}

void put_el(const char *account)
{
	put(SSHD,
	    "#%%PAM-1.0\n"
	    "account    required     pam_nologin.so\n"
	    "account    include      password-auth\n"
	    "%s"
	    "session    include      password-auth\n",
	    account);
	put("/etc/pam.d/password-auth",
	    "account     required    pam_unix.so\n"
	    "account     sufficient  pam_localuser.so\n"
	    "account     required    pam_permit.so\n"
	    "-session    optional    pam_systemd.so\n"
	    "session     [success=1 default=ignore] pam_succeed_if.so service in crond quiet\n"
	    "session     required    pam_unix.so\n");
}

const char *gpu_adopt(const char *words, int status)
{
	CLEANUP(free_text) char *output = NULL;
	char line[2 * PATH_SIZE];

	assert_non_null(getenv("GPU_ADOPT"));
	(void)TEXT_FORMAT(line, "\"$GPU_ADOPT\" %s --root %s 2>&1 </dev/null", words, in_image(""));
	FILE *pipe = popen(line, "r"); // NOLINT(cert-env33-c): the words are the test's own
	assert_non_null(pipe);
	assert_true(fd_read_all(fileno(pipe), PAM_FILE_MAX, deadline_in(60000), &output) >= 0);
	if (pclose(pipe) != W_EXITCODE(status, 0))
		fail_msg("gpu-adopt %s did not exit with %d:\n%s", words, status, output);
	return keep(output);
}

int libpam_run(const char *dir, const char *service, const char *user, const char *type, char *said, size_t size)
{
	struct pam_conv conversation = {transcript_add, &(struct transcript){said, size}};
	pam_handle_t *handle;

	assert_int_equal(pam_start_confdir(service, user, &conversation, dir, &handle), PAM_SUCCESS);
	bool is_session = text_equal(type, "session");
	int status = is_session ? pam_open_session(handle, 0) : pam_acct_mgmt(handle, 0);
	if (is_session && status == PAM_SUCCESS)
		assert_int_equal(pam_close_session(handle, 0), PAM_SUCCESS);
	pam_end(handle, status);
	return status;
}

/* Copies a PAM file with harmless modules in place of those that would act on this machine. */
static void copy_disarmed(const char *path, const char *answer)
{
	char ours[128] = "/no/such/module.so", dir[PATH_SIZE], target[PATH_SIZE];

	if (answer)
		(void)TEXT_FORMAT(ours, "pam_debug.so acct=%s open_session=%s close_session=success", answer, answer);
	/* Debian's libpam looks for a relative include in /etc/pam.d, whatever the directory. */
	(void)TEXT_FORMAT(dir, "include %s/", in_image("/real"));
	const char *const swaps[][2] = {
		{PAM_OUR_MODULE, ours},
		{PAM_SLURM_MODULE, "pam_deny.so"},
		{"pam_access.so", "pam_deny.so"},
		{"pam_listfile.so", "pam_deny.so"},
		{"pam_unix.so", "pam_permit.so"},
		{"pam_nologin.so", "pam_permit.so"},
		{"pam_systemd.so", "pam_permit.so"},
		{"pam_env.so", "pam_permit.so"},
		{"include      ", dir},
		{"include ", dir},
	};
	char text[8192] = "";

	for (const char *rest = get(path + strlen(in_image(""))); *rest;) {
		size_t i = 0;

		while (i < LENGTH(swaps) && !text_after(rest, swaps[i][0]))
			i++;
		if (i == LENGTH(swaps)) {
			assert_int_equal(TEXT_APPEND(text, "%c", *rest++), 0);
			continue;
		}
		assert_int_equal(TEXT_APPEND(text, "%s", swaps[i][1]), 0);
		rest += strlen(swaps[i][0]);
	}
	(void)TEXT_FORMAT(target, "/real/%s", path_name(path));
	put(target, "%s", text);
}

bool passes(const char *type, const char *user, const char *answer)
{
	CLEANUP(strings_free) struct strings paths = {0};
	char said[256] = "";

	assert_int_equal(paths_matching(&paths, "%s" PAM_SITE_DIR "/*", in_image("")), 0);
	FOR_EACH(path, &paths)
		copy_disarmed(*path, answer);
	return libpam_run(in_image("/real"), "sshd", user, type, said, sizeof(said)) == PAM_SUCCESS;
}
