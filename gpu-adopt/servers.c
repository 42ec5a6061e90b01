#include "servers.h"

#include <string.h>

#include "base/cleanup.h"
#include "login/survey.h"

/* By the process's name, or by a part of the path of its program or of the script that this runs. */
static const struct {
	const char *kind, *name, *path;
} kinds[] = {
	{"tmux", "tmux: server", NULL},
	{"screen", NULL, "SCREEN"},
	{"mosh", "mosh-server", NULL},
	{"Cursor", NULL, "/.cursor-server/"},
	{"VSCodium", NULL, "/.vscodium-server/"},
	{"VS Code", NULL, "/.vscode-server"},
	{"VS Code", NULL, "code-server"},
	{"JetBrains", NULL, "/JetBrains/RemoteDev/"},
	{"JetBrains", NULL, "remote-dev-server"},
	{"Zed", NULL, "zed-remote-server"},
};

static const char *kind_of(pid_t pid, pid_t *ret_parent)
{
	CLEANUP(strings_free) struct strings words = {0};
	struct process process;
	uid_t owner;

	if (process_owner(pid, &owner) < 0 || owner != getuid() || process_read(pid, &process) < 0 ||
	    process_strings(pid, "cmdline", &words) < 0 || words.count == 0)
		return NULL;
	*ret_parent = process.parent;
	const char *program = path_name(words.items[0]);
	const bool interprets = text_equal(program, "node") || text_equal(program, "sh") || text_equal(program, "bash");
	const char *script = interprets && words.count > 1 ? words.items[1] : "";
	for (size_t i = 0; i < LENGTH(kinds); i++)
		if (kinds[i].name ? text_equal(process.name, kinds[i].name)
				  : strstr(words.items[0], kinds[i].path) || strstr(script, kinds[i].path))
			return kinds[i].kind;
	return NULL;
}

void servers_list(const struct node *node, json_object *rows)
{
	CLEANUP(pids_free) struct pids pids = {0};

	(void)pids_of_all(&pids);
	FOR_EACH(pid, &pids) {
		pid_t parent = 0;
		const char *kind = kind_of(*pid, &parent), *parents = kind ? kind_of(parent, &parent) : NULL;

		/* A server's own children are not further servers. */
		if (!kind || (parents && text_equal(kind, parents)))
			continue;
		const struct job *job = survey_job_of(&node->scheduler, &node->jobs, *pid);
		json_object *row = json_append_object(rows);
		json_set_text(row, "kind", kind);
		json_set_number(row, "pid", *pid);
		json_set_text(row, "job", job ? job->id : "");
	}
}
