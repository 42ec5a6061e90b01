#include "node.h"

#include <pwd.h>

#define STEP_MILLISECONDS 5000

int node_open(struct node *node, const char *root, const char *name, struct error *error)
{
	int r = settings_load(&node->settings, root, 0, NULL, error);
	struct scheduler_options options = settings_for_scheduler(&node->settings, root);

	if (name)
		options.node = name;
	return r < 0 ? r : scheduler_open(&node->scheduler, &options, error);
}

int node_open_with_jobs(struct node *node, uid_t uid, struct error *error)
{
	int r = node_open(node, "", NULL, error);

	return r < 0 ? r : scheduler_find_jobs(&node->scheduler, uid, node_deadline(), &node->jobs, error);
}

void node_free(struct node *node)
{
	jobs_free(&node->jobs);
}

struct deadline node_deadline(void)
{
	return deadline_in(STEP_MILLISECONDS);
}

const char *user_name(uid_t uid)
{
	static char number[16];
	const struct passwd *account = getpwuid(uid);

	(void)TEXT_FORMAT(number, "%u", uid);
	return account ? account->pw_name : uid == ANY_USER ? "" : number;
}
