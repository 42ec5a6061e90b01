/* Walks sshd's stack for root, an admin, a local user and a directory user, each with and without a job. */
#include <string.h>

#include "base/cleanup.h"
#include "doctor/check_pam_files.h"
#include "doctor/pam_plan.h"
#include "doctor/pam_route.h"
#include "doctor/remedy.h"

struct login_route {
	struct pam_route account, session;
	bool admitted;
	const struct pam_entry *refuser; /* NULL if the login is admitted, or no entry decided */
};

static const char *const people[] = {[PERSON_LOCAL] = "users in /etc/passwd", [PERSON_DIRECTORY] = "directory users"};

static struct login_route walk(const struct doctor *doctor, struct pam_person person)
{
	struct login_route login = {
		.account = route_walk(doctor, PHASE_ACCOUNT, person, false),
		.session = route_walk(doctor, PHASE_SESSION, person, false),
	};

	login.admitted = login.account.admitted && login.session.admitted;
	if (!login.admitted)
		login.refuser = login.account.admitted ? login.session.cause : login.account.cause;
	return login;
}

/* The site's own lists are not read, so a person is shut out only if neither being on them nor off them helps. */
static struct login_route walk_at_best(const struct doctor *doctor, struct pam_person person)
{
	struct login_route off_the_lists = walk(doctor, person);

	person.listed = true;
	return off_the_lists.admitted ? off_the_lists : walk(doctor, person);
}

static bool check_service_argument(struct doctor *doctor)
{
	const bool is_slurms = doctor->adopter == ADOPTER_SLURM;
	const struct pam_entry *line = is_slurms ? doctor->slurm_line : NULL;
	const char *service = is_slurms ? "sshd" : doctor->settings.service;

	if (is_slurms)
		FOR_EACH(argument, &line->arguments)
			service = text_after(*argument, "service=") ?: service;
	if (text_equal(service, "*") || text_equal_nocase(service, doctor->service))
		return true;

	struct finding *finding =
		pam_finding(doctor, LEVEL_FAULT, "pam.wrong-service", line,
			    "%s acts only in the service \"%s\", but sshd's is \"%s\". Logins need no "
			    "job and open every GPU.",
			    is_slurms ? "pam_slurm_adopt" : "pam_gpu_adopt", service, doctor->service);
	if (is_slurms) {
		fix_with_sed(finding, line->file, "s/\\sservice=\\S*//; s/pam_slurm_adopt.so/& service=*/");
	} else {
		finding_at(finding, "", 0);
		fix_by_unsetting(doctor, finding, "service");
	}
	return false;
}

static void check_logind(struct doctor *doctor)
{
	for (enum pam_person_kind kind = PERSON_LOCAL; kind <= PERSON_DIRECTORY; kind++) {
		const struct pam_route session =
			walk_at_best(doctor, (struct pam_person){kind, .has_job = true}).session;
		const struct pam_entry *logind = session.logind;

		if (logind && doctor->adopter == ADOPTER_SLURM) {
			struct finding *finding =
				pam_finding(doctor, LEVEL_FAULT, "pam.systemd", logind,
					    "pam_systemd runs after pam_slurm_adopt (%s:%u) and moves the login out of "
					    "its job, so every GPU opens.",
					    path_name(doctor->slurm_line->file), doctor->slurm_line->lines.first);

			finding_advise(finding, "The fix replaces pam_slurm_adopt. To keep that, comment this line out "
						"instead; logins then have no XDG_RUNTIME_DIR.");
			fix_by_enforcing(doctor, finding);
			return;
		}
		if (logind && session.ours && logind > session.ours) {
			fix_by_enabling(doctor,
					pam_finding(doctor, LEVEL_FAULT, "pam.session-order", session.ours,
						    "pam_systemd (%s:%u) runs after pam_gpu_adopt and moves the "
						    "login out of its job.",
						    path_name(logind->file), logind->lines.first));
			return;
		}
	}
}

static struct finding *report_unreached(struct doctor *doctor, enum level level, const struct pam_entry *line,
					const struct pam_route *route, const char *who, const char *effect)
{
	const struct pam_entry *skipper = route->before_gate ?: line;

	return pam_finding(doctor, level, "pam.unreached", line, "%s (%s:%u) takes %s past this line, so %s.",
			   path_name(skipper->module), path_name(skipper->file), skipper->lines.first, who, effect);
}

/* Whether everyone who gets in meets the line that adopts. */
static bool check_reached(struct doctor *doctor)
{
	const bool is_slurms = doctor->adopter == ADOPTER_SLURM;
	const struct pam_entry *line = is_slurms ? doctor->slurm_line : doctor->ours[PHASE_SESSION];

	for (enum pam_person_kind kind = PERSON_LOCAL; kind <= PERSON_DIRECTORY; kind++) {
		const struct login_route login = walk_at_best(doctor, (struct pam_person){kind, .has_job = true});
		const struct pam_route *route = is_slurms ? &login.account : &login.session;

		if (!login.admitted || (is_slurms ? route->slurm_line : route->ours))
			continue;
		struct finding *finding =
			report_unreached(doctor, LEVEL_FAULT, line, route,
					 route->open_access && route->open_access == route->before_gate
						 ? "everyone (no rule of its file begins with \"-\")"
						 : people[kind],
					 "their logins do not join their jobs and open every GPU");

		fix_by_enforcing(doctor, finding);
		return false;
	}
	return true;
}

static void check_account_reached(struct doctor *doctor)
{
	for (enum pam_person_kind kind = PERSON_LOCAL; doctor->ours[PHASE_ACCOUNT] && kind <= PERSON_DIRECTORY;
	     kind++) {
		const struct login_route login = walk_at_best(doctor, (struct pam_person){kind, .has_job = true});

		if (!login.admitted || login.account.ours)
			continue;
		fix_by_enabling(doctor,
				report_unreached(doctor, LEVEL_WARNING, doctor->ours[PHASE_ACCOUNT], &login.account,
						 people[kind], "only the session line refuses and confines them"));
		return;
	}
}

static void report_stand_in(struct doctor *doctor, const struct pam_entry *stand_in)
{
	const bool enforce = doctor->settings.enforce;
	struct finding *finding = pam_finding(
		doctor, LEVEL_FAULT, "pam.stand-in", stand_in,
		"%s was set after `gpu-adopt enable` wrote this line, which now takes users with no job past "
		"the rules below it.",
		enforce ? "action_no_jobs=ignore" : "enforce=no");

	if (enforce)
		fix_by_unsetting(doctor, finding, "action_no_jobs");
	else
		fix_by_enabling(doctor, finding);
}

static void report_jobless(struct doctor *doctor, const char *who)
{
	const bool is_slurms = doctor->adopter == ADOPTER_SLURM;
	const struct pam_entry *line = is_slurms ? doctor->slurm_line : doctor->ours[PHASE_SESSION];
	const bool ignores = is_slurms ? strings_contain(&line->arguments, "action_no_jobs=ignore")
				       : doctor->settings.action_no_jobs == ACTION_IGNORE;
	/* In the settings file it is a choice. On a line it is mostly a recipe's, whose closing rule got lost. */
	const bool is_meant = ignores && !strings_contain(&line->arguments, "action_no_jobs=ignore");
	struct finding *finding =
		pam_finding(doctor, is_meant ? LEVEL_WARNING : LEVEL_FAULT, "pam.jobless-admitted", line,
			    "With no job, %s are admitted and open every GPU: %s, and no later rule refuses them.", who,
			    ignores ? "action_no_jobs is ignore" : "this line's refusal does not count");

	if (!is_meant) {
		fix_by_enforcing(doctor, finding);
		return;
	}
	finding_at(finding, "", 0);
	fix_by_unsetting(doctor, finding, "action_no_jobs");
}

static void check_jobless(struct doctor *doctor)
{
	for (enum pam_person_kind kind = PERSON_LOCAL; kind <= PERSON_DIRECTORY; kind++) {
		const struct login_route login = walk(doctor, (struct pam_person){.kind = kind});

		if (login.admitted && login.account.short_cut) {
			report_stand_in(doctor, login.account.short_cut);
			return;
		}
		if (login.admitted && doctor->adopter != ADOPTER_NONE) {
			report_jobless(doctor, people[kind]);
			return;
		}
		if (doctor->adopter == ADOPTER_OURS && login.session.admitted && login.session.ours &&
		    doctor->settings.action_no_jobs == ACTION_DENY) {
			fix_by_enabling(doctor,
					pam_finding(doctor, LEVEL_FAULT, "pam.refusal-ignored", login.session.ours,
						    "This line's refusal does not count, so a login that cannot "
						    "be confined gets in with every GPU open."));
			return;
		}
	}
}

/* `enable` refuses to leave root locked out, so if it has an edit to make, that edit lets root in. */
static bool enabling_helps(const struct doctor *doctor)
{
	CLEANUP(pam_plan_free) struct pam_plan plan = {0};
	struct error unused;

	return pam_plan_enable(&plan, doctor->options.root, doctor->service, &unused) == 0 && plan.count > 0;
}

static void check_lock_outs(struct doctor *doctor)
{
	const struct login_route root = walk_at_best(doctor, (struct pam_person){.kind = PERSON_ROOT});
	const struct login_route local = walk_at_best(doctor, (struct pam_person){PERSON_LOCAL, .has_job = true});
	const struct login_route remote = walk_at_best(doctor, (struct pam_person){PERSON_DIRECTORY, .has_job = true});
	const struct login_route admin = walk_at_best(doctor, (struct pam_person){.kind = PERSON_ADMIN});
	struct finding *finding;

	if (!root.admitted) {
		finding = pam_finding(doctor, LEVEL_FAULT, "pam.root-locked-out", root.refuser,
				      "%s, and root is the way back in when all else fails. Keep this shell open.",
				      root.refuser ? "This line refuses root" : "No line succeeds for root");
		if (enabling_helps(doctor))
			fix_by_enabling(doctor, finding);
		else
			fix_by_hand(finding);
	} else if (!local.admitted && !remote.admitted) {
		fix_by_hand(pam_finding(doctor, LEVEL_FAULT, "pam.users-locked-out", local.refuser,
					"%s even for a user who has a job here.",
					local.refuser ? "This line fails" : "No line succeeds,"));
	} else if (!admin.admitted && doctor->adopter == ADOPTER_SLURM) {
		fix_by_enforcing(doctor, pam_finding(doctor, LEVEL_WARNING, "pam.admins-locked-out", admin.refuser,
						     "Admins other than root cannot log in without a job."));
	}
}

/* The lines between our module's and the pam_deny that it jumps over name the groups of `admins` as they were. */
static bool read_rescued_groups(const struct pam_stack *stack, const struct pam_entry *ours, struct strings *ret)
{
	for (const struct pam_entry *entry = ours + 1; entry < stack->items + stack->count; entry++) {
		if (!pam_entry_is(entry, "pam_succeed_if.so"))
			return ours->actions[PAM_SUCCESS] > 0 && pam_entry_is(entry, "pam_deny.so");
		if (strings_contain(&entry->arguments, "ingroup"))
			(void)strings_add(ret, entry->arguments.items[entry->arguments.count - 1]);
	}
	return false;
}

static bool check_admins(struct doctor *doctor, enum pam_phase phase)
{
	CLEANUP(strings_free) struct strings rescued = {0}, admins = {0};
	const struct pam_entry *ours = doctor->ours[phase];
	char list[sizeof(doctor->settings.admins)], *rest = list;

	if (!ours || !read_rescued_groups(&doctor->stacks[phase], ours, &rescued))
		return true;
	(void)TEXT_COPY(list, doctor->settings.admins);
	for (const char *group; (group = text_next(&rest, PAM_GROUP_SEPARATORS));)
		(void)strings_add(&admins, group);

	FOR_EACH(group, &rescued) {
		if (strings_contain(&admins, *group))
			continue;
		fix_by_enabling(doctor,
				pam_finding(doctor, LEVEL_WARNING, "pam.admins-stale", ours,
					    "The group %s is no longer in `admins`, but this block still lets its "
					    "members in without a job.",
					    *group));
		return false;
	}
	FOR_EACH(group, &admins) {
		if (strings_contain(&rescued, *group))
			continue;
		fix_by_enabling(doctor, pam_finding(doctor, LEVEL_WARNING, "pam.admins-stale", ours,
						    "The group %s is new in `admins`. This block would not let its "
						    "members in if the module broke.",
						    *group));
		return false;
	}
	return true;
}

static void check_rescue(struct doctor *doctor)
{
	const struct login_route root = walk_at_best(doctor, (struct pam_person){PERSON_ROOT, .module_missing = true});

	if (root.refuser && pam_entry_is(root.refuser, PAM_OUR_MODULE))
		fix_by_enabling(doctor, pam_finding(doctor, LEVEL_WARNING, "pam.no-rescue", root.refuser,
						    "If the module were removed or broken, this line would lock root "
						    "out."));
	else if (check_admins(doctor, PHASE_ACCOUNT))
		(void)check_admins(doctor, PHASE_SESSION);
}

static void check_state(struct doctor *doctor)
{
	const struct pam_entry *ours = doctor->ours[PHASE_SESSION];

	if (ours && !doctor->settings.enforce)
		fix_by_enforcing(doctor, finding_add(&doctor->findings, LEVEL_WARNING, "pam.not-enforcing",
						     "enforce is no, so pam_gpu_adopt only logs what it would do."));
	else if (doctor->slurm_line)
		fix_by_enforcing(doctor,
				 pam_finding(doctor, LEVEL_WARNING, "pam.slurm-adopt", doctor->slurm_line,
					     ours ? "pam_slurm_adopt still runs beside pam_gpu_adopt, and may refuse "
						    "admins or choose another job."
						  : "This node runs pam_slurm_adopt, which does not check that a login "
						    "is confined, and by default admits one that is not."));
}

void check_pam(struct doctor *doctor)
{
	const size_t faults = findings_count(&doctor->findings, LEVEL_FAULT);

	if (!check_pam_syntax(doctor))
		return;
	check_pam_modules(doctor);
	if (!doctor->ours[PHASE_ACCOUNT] && !doctor->ours[PHASE_SESSION] && !doctor->slurm_line) {
		if (doctor->runs_jobs)
			check_pam_absent(doctor);
		check_lock_outs(doctor);
		return;
	}
	/* Every fix below would enable the module, which is the wrong cure here. check_slurm() has the right one. */
	if (!doctor->runs_jobs)
		return;

	if (doctor->ours[PHASE_ACCOUNT] && !doctor->ours[PHASE_SESSION])
		fix_by_enabling(doctor,
				pam_finding(doctor, LEVEL_FAULT, "pam.no-session-line", doctor->ours[PHASE_ACCOUNT],
					    "Only a session line can adopt a login, and there is none, so this "
					    "line refuses every ordinary user."));
	if (check_service_argument(doctor)) {
		if (doctor->adopter != ADOPTER_NONE)
			check_logind(doctor);
		if (doctor->adopter == ADOPTER_NONE || check_reached(doctor))
			check_jobless(doctor);
	}
	check_lock_outs(doctor);
	if (doctor->adopter == ADOPTER_OURS)
		check_account_reached(doctor);
	check_rescue(doctor);
	check_state(doctor);
	if (doctor->adopter != ADOPTER_NONE && findings_count(&doctor->findings, LEVEL_FAULT) == faults)
		finding_add(&doctor->findings, LEVEL_OK, "pam.stack",
			    "The stack of %s puts users in their jobs, and lets root in.", doctor->service);
}
