#include "node.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpu/detect.h"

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

void batch_free(struct gpu_batch *batch)
{
	free(batch->answers);
}

int node_inventory(struct node *node, const char *root, const char *name, struct inventory *ret, struct error *error)
{
	if (*root && !file_exists(root))
		return error_system(error, errno, "%s", root);

	int r = node_open(node, root, name, error);
	if (r == -ENOPKG && !name)
		return inventory_without_scheduler(root, ret, error);
	return r < 0 ? r : scheduler_inventory(&node->scheduler, ret, error);
}

/* Each connection has one sshd, or sshd-session, that runs as its user. */
uid_t ssh_login_owner(pid_t pid)
{
	struct process process;
	uid_t owner;

	if (process_read(pid, &process) < 0 || !text_after(process.name, "sshd") || process_owner(pid, &owner) < 0)
		return ANY_USER;
	return owner;
}

int node_require_root(struct error *error)
{
	return geteuid() == 0 ? 0 : error_set(error, EPERM, "only root can enter cgroups; try sudo");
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
