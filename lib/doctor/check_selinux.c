/* Whether SELinux keeps the module from its work. */
#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "doctor/remedy.h"

#define POLICY "gpu_adopt"
#define POLICY_FILE "/usr/share/selinux/packages/" POLICY ".pp"
#define AUDIT_LOG "/var/log/audit/audit.log"
#define TAIL_SIZE (4 << 20)

static bool is_enforcing(const struct doctor *doctor)
{
	CLEANUP(free_text) char *config = NULL;
	char state[8];

	if (attribute_read(ON_NODE(doctor, "/sys/fs/selinux"), "enforce", state, sizeof(state)) == 0)
		return text_equal(state, "1");
	return !doctor->live && file_read(ON_NODE(doctor, "/etc/selinux/config"), 1 << 20, &config) >= 0 &&
	       (text_after(config, "SELINUX=enforcing") || strstr(config, "\nSELINUX=enforcing"));
}

static bool check_policy(struct doctor *doctor)
{
	static const char *const installed[] = {"/var/lib/selinux/*/active/modules/*/" POLICY,
						"/etc/selinux/*/active/modules/*/" POLICY, NULL};
	char found[PATH_SIZE];

	if (doctor_find(doctor, installed, found))
		return true;
	struct finding *finding = finding_add(&doctor->findings, LEVEL_FAULT, "selinux.policy",
					      "SELinux is enforcing and lacks the policy module " POLICY
					      ", so sshd can reach neither the "
					      "scheduler nor the device filter, and users are refused.");

	finding_advise(finding, "The package pam_gpu_adopt-selinux has it; docs/install.md says how to build it.");
	fix_on_node(doctor, finding, "semodule -X 200 -i " POLICY_FILE);
	fix_on_node(doctor, finding, "restorecon -Ri " HELPER_DIR " " STATE_DIR);
	return false;
}

static char *read_tail(const char *path)
{
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	char *text = size < 0 ? NULL : calloc(1, TAIL_SIZE + 1);

	if (text && pread(fd, text, TAIL_SIZE, size > TAIL_SIZE ? size - TAIL_SIZE : 0) < 0)
		free_text(&text);
	return text;
}

static bool has_any(const char *text, const char *const parts[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strstr(text, parts[i]))
			return true;
	return false;
}

/* sshd is denied much that is no business of ours. */
static bool is_our_denial(const char *record)
{
	static const char *const targets[] = {"gpu-adopt", "gpu_adopt",  "slurm", "4294967292", "nvidia",
					      "cgroup",    "tclass=bpf", "nsfs",  "mom_priv"};
	const char *source = strstr(record, " scontext=");
	char domain[128];

	if (!text_after(record, "type=AVC ") || !source || !strstr(record, " denied ") ||
	    strstr(record, "permissive=1"))
		return false;
	(void)TEXT_FORMAT(domain, "%.*s", (int)strcspn(source + 1, " "), source + 1);
	if (strstr(domain, ":" POLICY "_t:"))
		return true;
	return (strstr(domain, ":sshd_t:") || strstr(domain, ":sshd_session_t:")) &&
	       has_any(record, targets, LENGTH(targets));
}

static bool check_denials(struct doctor *doctor)
{
	const char *path = ON_NODE(doctor, AUDIT_LOG), *denial = NULL;
	CLEANUP(free_text) char *tail = read_tail(path);

	if (!tail) {
		findings_skip(&doctor->findings, "SELinux denials (cannot read %s)", path);
		return false;
	}
	for (char *rest = tail, *record; (record = text_next(&rest, "\n"));) {
		/* A new policy may have mended what came before it. */
		if (text_after(record, "type=MAC_POLICY_LOAD "))
			denial = NULL;
		else if (is_our_denial(record))
			denial = record;
	}
	if (!denial)
		return true;
	struct finding *finding =
		finding_add(&doctor->findings, LEVEL_WARNING, "selinux.denial",
			    "SELinux has stopped a part of a login: %.500s", strstr(denial, "denied "));

	finding_at(finding, path, 0);
	finding_advise(finding, "The fix allows all that sshd and the helpers were denied. Read gpu_adopt_local.te, "
				"which it leaves, and report it to us.");
	fix_run(finding,
		"grep -E 'scontext=\\S*:(sshd|sshd_session|" POLICY ")_t:' %s | audit2allow -M " POLICY "_local",
		QUOTED(path));
	fix_run(finding, "semodule%s%s -i " POLICY "_local.pp", doctor->live ? "" : " -p ",
		doctor->live ? "" : QUOTED(doctor->options.root));
	return false;
}

void check_selinux(struct doctor *doctor)
{
	if (!is_enforcing(doctor) || (doctor->live && !doctor_may_look(doctor, "SELinux's policy and denials")))
		return;
	if ((!doctor->ours[PHASE_SESSION] || check_policy(doctor)) && check_denials(doctor))
		finding_add(&doctor->findings, LEVEL_OK, "selinux.state",
			    "SELinux is enforcing, and has logged no denial of a login.");
}
