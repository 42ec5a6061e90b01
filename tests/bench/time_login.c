/* time-login SERVICE USER: runs a PAM stack's account and session phases, and prints the microseconds and the result.
 */
#include <security/pam_appl.h>
#include <stdio.h>
#include <time.h>

static int ignore_messages(int count, const struct pam_message **messages, struct pam_response **responses, void *data)
{
	(void)count;
	(void)messages;
	(void)data;
	*responses = NULL;
	return PAM_SUCCESS;
}

int main(int argc, char *argv[])
{
	const struct pam_conv conversation = {ignore_messages, NULL};
	struct timespec start, end;
	pam_handle_t *pam;

	if (argc != 3)
		return 2;
	clock_gettime(CLOCK_MONOTONIC, &start);
	int r = pam_start(argv[1], argv[2], &conversation, &pam);
	if (r == PAM_SUCCESS)
		r = pam_acct_mgmt(pam, 0);
	if (r == PAM_SUCCESS)
		r = pam_open_session(pam, 0);
	clock_gettime(CLOCK_MONOTONIC, &end);

	printf("%ld %s\n", (end.tv_sec - start.tv_sec) * 1000000 + (end.tv_nsec - start.tv_nsec) / 1000,
	       r == PAM_SUCCESS ? "admitted" : "refused");
	return 0;
}
