/*
 * time-login SERVICE USER: runs a PAM stack's account and session phases, and prints the microseconds, the result and
 * the resident kibibytes.
 */
#include <security/pam_appl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long resident_kibibytes(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "re");
	char text[4096] = "";

	if (!file || fread(text, 1, sizeof(text) - 1, file) == 0 || fclose(file) != 0 || !strstr(text, "\nRss:"))
		abort();
	return strtol(strstr(text, "\nRss:") + strlen("\nRss:"), NULL, 10);
}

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

	/* A real login lives on, and Slurm may still be looking at it. */
	nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
	printf("%ld %s %ld\n", (end.tv_sec - start.tv_sec) * 1000000 + (end.tv_nsec - start.tv_nsec) / 1000,
	       r == PAM_SUCCESS ? "admitted" : "refused", resident_kibibytes());
	return 0;
}
