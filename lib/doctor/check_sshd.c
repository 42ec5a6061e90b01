/* Whether sshd calls PAM, under which service name, and what in it works against the stack. */
#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/paths.h"
#include "base/program.h"
#include "doctor/remedy.h"
#include "doctor/sshd_config.h"

#define SSHD_MILLISECONDS 5000
#define KEYWORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Match blocks are judged for an ordinary user. Older releases stop at one unless they are given all of these. */
#define CONNECTION "user=nobody,host=localhost,addr=127.0.0.1,laddr=127.0.0.1,lport=22"

static void fix_by_setting(const struct doctor *doctor, struct finding *finding, const char *keyword, const char *value,
			   bool in_place)
{
	struct sshd_value given = {0};

	/* sshd takes a keyword's first value. */
	if (sshd_config_find(doctor->options.root, KEYWORDS(keyword), &given) > 0)
		finding_at(finding, given.file, given.line);
	else
		finding_at(finding, ON_NODE(doctor, SSHD_CONFIG), 0);
	if (!given.line)
		fix_with_sed(finding, finding->file, "1i %s %s", keyword, value);
	else if (in_place)
		fix_with_sed(finding, finding->file, "%us/.*/%s %s/", given.line, keyword, value);
	else
		fix_with_sed(finding, finding->file, "%us/\\s*(#.*)?$/ %s/; %us/\\byes\\b//I", given.line, value,
			     given.line);

	if (doctor->live && file_exists(SYSTEMD_MARK))
		fix_run(finding, "systemctl try-reload-or-restart %s",
			file_exists("/lib/systemd/system/ssh.service") ? "ssh" : "sshd");
	else if (doctor->live)
		finding_advise(finding, "Restart sshd afterwards.");
}

/* sshd says "FILE: line N: cause" or "FILE line N: cause". */
static bool report_rejection(struct doctor *doctor, char *output)
{
	for (char *line; (line = text_next(&output, "\r\n"));) {
		char *place = strstr(line, " line ");
		const char *rest = place ? place + strlen(" line ") : "";
		uint64_t number;

		if (*line != '/' || !place || text_take_number(&rest, UINT32_MAX, &number) < 0 ||
		    strstr(rest, "eprecated") || strstr(rest, "Unsupported option"))
			continue;
		struct finding *finding = finding_add(&doctor->findings, LEVEL_WARNING, "sshd.config",
						      "sshd rejects this line, and would not start again%s.", rest);

		place[place[-1] == ':' ? -1 : 0] = '\0';
		finding_at(finding, line, (unsigned)number);
		fix_by_hand(finding);
		return true;
	}
	return false;
}

/* What `sshd -T` prints, or NULL. */
static char *ask_sshd(struct doctor *doctor)
{
	char program[PATH_SIZE], *output = NULL;
	struct error error;

	if (!doctor_may_look(doctor, "sshd's own reading of its settings"))
		return NULL;
	if (!doctor_find(doctor, KEYWORDS("/usr/sbin/sshd", "/usr/local/sbin/sshd", "/usr/bin/sshd"), program))
		error_set(&error, 0, "sshd is not in the usual places");
	else if (program_run(KEYWORDS(program, "-T", "-C", CONNECTION), NULL, deadline_in(SSHD_MILLISECONDS), &output,
			     &error) == 0)
		return output;
	if (!output || !report_rejection(doctor, output))
		findings_skip(&doctor->findings, "sshd's own reading of its settings (%s)", text_trim(error.text));
	free(output);
	return NULL;
}

/* sshd's word for it if there is one, else the files'. NULL if it cannot be told. */
static const char *value_of(const struct doctor *doctor, const char *dump, const char *const keywords[],
			    const char *otherwise, struct sshd_value *value)
{
	CLEANUP(free_text) char *copy = dump ? strdup(dump) : NULL;
	int r = copy ? sshd_config_parse("", "", copy, keywords, value)
		     : sshd_config_find(doctor->options.root, keywords, value);

	return r > 0 ? value->text : r == 0 ? otherwise : NULL;
}

static bool is_yes(const char *value)
{
	return value && (text_equal_nocase(value, "yes") || text_equal_nocase(value, "true"));
}

static bool penalises_refusals(const struct doctor *doctor, const char *dump)
{
	struct sshd_value value, exempt;
	char found[PATH_SIZE];
	/* Penalties came in 9.8, together with this program. */
	bool has_them = !dump && doctor_find(doctor, KEYWORDS("/usr/lib*/*ssh/sshd-session"), found);
	const char *penalties = value_of(doctor, dump, KEYWORDS("PerSourcePenalties"), has_them ? "yes" : "no", &value);
	const char *list = value_of(doctor, dump, KEYWORDS("PerSourcePenaltyExemptList"), "none", &exempt);

	if (!penalties || !list || text_equal_nocase(penalties, "no") || !text_equal_nocase(list, "none"))
		return false;
	const char *seconds = strstr(penalties, "authfail:");
	return !seconds || strtod(seconds + strlen("authfail:"), NULL) > 0;
}

static void check_service_file(struct doctor *doctor)
{
	struct sshd_value given;
	char path[PATH_SIZE];

	if (pam_service_has_file(doctor->options.root, doctor->service) ||
	    !file_exists(ON_NODE(doctor, PAM_SITE_DIR "/sshd")))
		return;
	struct finding *finding =
		finding_add(&doctor->findings, LEVEL_FAULT, "sshd.pam-service",
			    "sshd's PAM service is \"%s\", which has no file, so libpam uses \"other\" "
			    "and not \"sshd\".",
			    doctor->service);

	if (sshd_config_find(doctor->options.root, KEYWORDS("PAMServiceName"), &given) > 0)
		finding_at(finding, given.file, given.line);
	(void)TEXT_FORMAT(path, "%s" PAM_SITE_DIR "/%s", doctor->options.root, doctor->service);
	fix_run(finding, "cp %s %s", QUOTED(ON_NODE(doctor, PAM_SITE_DIR "/sshd")), QUOTED(path));
	fix_by_enabling(doctor, finding);
}

void check_sshd(struct doctor *doctor)
{
	CLEANUP(free_text) char *dump = ask_sshd(doctor);
	struct sshd_value value;

	const char *service =
		doctor->options.service ?: value_of(doctor, dump, KEYWORDS("PAMServiceName"), "sshd", &value);
	(void)TEXT_COPY(doctor->service, service ?: "sshd");
	for (char *c = doctor->service; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	doctor->keyboard_interactive = is_yes(
		value_of(doctor, dump, KEYWORDS("KbdInteractiveAuthentication", "ChallengeResponseAuthentication"),
			 "yes", &value));
	doctor->penalties = penalises_refusals(doctor, dump);

	const char *uses_pam = value_of(doctor, dump, KEYWORDS("UsePAM"), "no", &value);
	if (!uses_pam)
		findings_skip(&doctor->findings, "UsePAM and sshd's PAM service (cannot read %s: %s)", value.file,
			      value.text);
	else if (is_yes(uses_pam))
		finding_add(&doctor->findings, LEVEL_OK, "sshd.pam", "sshd uses PAM, as the service %s.",
			    doctor->service);
	else
		fix_by_setting(
			doctor,
			finding_add(&doctor->findings, LEVEL_FAULT, "sshd.use-pam",
				    "UsePAM is off, so sshd calls no module: logins need no job and open every GPU."),
			"UsePAM", "yes", true);
	check_service_file(doctor);
}

/* Our own account line leaves a refusal to the session line, which sshd does not count as a failed login. */
static const struct pam_entry *find_early_gate(const struct doctor *doctor)
{
	FOR_EACH(entry, &doctor->stacks[PHASE_ACCOUNT])
		if (pam_entry_is(entry, PAM_SLURM_MODULE) || pam_entry_is(entry, "pam_slurm.so") ||
		    pam_entry_is(entry, "pam_pbssimpleauth.so") ||
		    (pam_entry_is(entry, PAM_OUR_MODULE) && !doctor->ours[PHASE_SESSION]))
			return entry;
	return NULL;
}

void check_sshd_with_stack(struct doctor *doctor)
{
	const struct pam_entry *gate = find_early_gate(doctor);
	struct finding *finding;

	if (doctor->keyboard_interactive && doctor->adopter == ADOPTER_SLURM && doctor->runs_jobs) {
		finding = finding_add(&doctor->findings, LEVEL_FAULT, "sshd.keyboard-interactive",
				      "sshd allows keyboard-interactive logins. For those, pam_slurm_adopt adopts a "
				      "process that then exits, and the login opens every GPU.");
		finding_at(finding, doctor->slurm_line->file, doctor->slurm_line->lines.first);
		finding_advise(
			finding,
			"The fix replaces pam_slurm_adopt. To keep that, set KbdInteractiveAuthentication no instead.");
		fix_by_enforcing(doctor, finding);
	}
	if (doctor->penalties && gate) {
		finding = finding_add(&doctor->findings, LEVEL_WARNING, "sshd.penalties",
				      "sshd counts each refusal by %s (%s:%u) as a failed login. One IDE that retries "
				      "after its job has ended can shut out everyone who comes through the same login "
				      "node.",
				      path_name(gate->module), path_name(gate->file), gate->lines.first);
		finding_advise(finding, "The fix also ends the penalty for wrong passwords. To keep that, list the "
					"login nodes in PerSourcePenaltyExemptList instead.");
		fix_by_setting(doctor, finding, "PerSourcePenalties", "authfail:0", false);
	}
}
