#include "doctor/pam_review.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

int pam_review_remark(struct strings *remarks, const struct pam_entry *entry, const char *format, ...)
{
	char text[512], remark[PATH_SIZE + sizeof(text)];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	(void)TEXT_FORMAT(remark, "%s:%u: %s", entry->file, entry->lines.first, text);
	return strings_add(remarks, remark);
}

static bool adopts(const struct pam_entry *entry)
{
	return pam_entry_is(entry, PAM_OUR_MODULE) || pam_entry_is(entry, PAM_SLURM_MODULE);
}

bool pam_review_replaces(const struct pam_entry *entry, const struct settings *settings)
{
	return settings->enforce ? adopts(entry) : pam_entry_is(entry, PAM_OUR_MODULE);
}

/* An entry by which a login could pass a block put before `index`, or whose jump the block would shift. */
static const struct pam_entry *find_bypass(const struct pam_stack *stack, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		const struct pam_entry *entry = &stack->items[i];

		for (int answer = 0; entry->level == 0 && answer < PAM_ANSWERS; answer++) {
			int action = entry->actions[answer];

			if (action == PAM_DO_DONE || (action > 0 && pam_stack_jump(stack, i, action) > index))
				return entry;
		}
	}
	return NULL;
}

/* Blocks go in the service's own file only: other services share the files that it includes. */
static bool is_place(const struct pam_stack *stack, size_t index)
{
	if (index < stack->count && stack->items[index].origin.first == stack->items[index - 1].origin.first)
		return false;
	return !find_bypass(stack, index);
}

/* First, where no short cut can pass it, except that a node that is closed for maintenance should say so. */
static unsigned place_account(const struct pam_stack *stack)
{
	unsigned line = stack->items[0].origin.first;

	for (size_t i = 0; i < stack->count && is_place(stack, i + 1); i++) {
		const struct pam_entry *entry = &stack->items[i];

		if (!pam_entry_is(entry, "pam_nologin.so") && !pam_entry_is(entry, "pam_sepermit.so"))
			break;
		line = entry->origin.last + 1;
	}
	return line;
}

/* These would undo our work if they ran later. */
static bool must_come_first(const struct pam_entry *entry)
{
	return pam_entry_is(entry, "pam_systemd.so") || pam_entry_is(entry, "pam_elogind.so") ||
	       pam_entry_is(entry, "pam_env.so");
}

/* As late as can be, so that the other modules run outside the job's namespaces. */
static int place_session(const struct pam_stack *stack, unsigned *ret, struct error *error)
{
	for (size_t i = stack->count; i > 0; i--) {
		const struct pam_entry *previous = &stack->items[i - 1];

		if (is_place(stack, i)) {
			*ret = previous->origin.last + 1;
			return 0;
		}
		if (!must_come_first(previous))
			continue;

		const struct pam_entry *bypass = find_bypass(stack, stack->count);
		return error_set(error, EINVAL,
				 "%s:%u: %s lets some logins skip the rest of the session stack, so no place after %s "
				 "(%s:%u) is reached by all.\n  Make that line `optional` or `required`.",
				 bypass->file, bypass->lines.first, bypass->module, previous->module, previous->file,
				 previous->lines.first);
	}
	*ret = stack->items[0].origin.first;
	return 0;
}

int pam_review_place(const struct pam_stack *stack, enum pam_phase phase, unsigned *ret, struct error *error)
{
	FOR_EACH(entry, stack)
		if (entry->kind == PAM_ENTRY_BROKEN)
			return error_set(error, EINVAL,
					 "%s:%u: this line is malformed or includes a missing file, so libpam fails it "
					 "for everyone, root too.\n  Mend or remove it.",
					 entry->file, entry->lines.first);
	if (phase == PHASE_SESSION)
		return place_session(stack, ret, error);
	*ret = place_account(stack);
	return 0;
}

static bool fails_open(const char *argument)
{
	static const char *const open[] = {
		"action_adopt_failure=allow", "action_generic_failure=allow", "action_generic_failure=ignore",
		"action_unknown=allow",       "action_no_jobs=ignore",
	};

	for (size_t i = 0; i < LENGTH(open); i++)
		if (text_equal_nocase(argument, open[i]))
			return true;
	return false;
}

static const char *find_same_key(const struct strings *arguments, const char *argument)
{
	size_t length = strcspn(argument, "=");

	FOR_EACH(other, arguments)
		if (strcspn(*other, "=") == length && strncasecmp(*other, argument, length) == 0)
			return *other;
	return NULL;
}

static int take_arguments(const struct pam_entry *entry, struct strings *arguments, struct strings *notes)
{
	int r = 0;

	/* On one line the last of a key counts. */
	for (size_t i = 0; r == 0 && i < entry->arguments.count; i++) {
		const char *argument = entry->arguments.items[i], *kept = find_same_key(arguments, argument);
		struct strings later = {entry->arguments.items + i + 1, entry->arguments.count - i - 1};

		if (!*argument || find_same_key(&later, argument))
			continue;
		if (fails_open(argument))
			r = pam_review_remark(notes, entry, "dropping %s, which lets logins in unconfined", argument);
		else if (!kept)
			r = strings_add(arguments, argument);
		else if (!text_equal(kept, argument))
			r = pam_review_remark(notes, entry, "dropping %s in favour of %s", argument, kept);
	}
	return r;
}

int pam_review_arguments(const struct pam_stack stacks[PHASE_COUNT], struct strings *arguments, struct strings *notes)
{
	static const char *const modules[] = {PAM_OUR_MODULE, PAM_SLURM_MODULE};

	for (size_t i = 0; i < LENGTH(modules); i++)
		for (int phase = 0; phase < PHASE_COUNT; phase++)
			FOR_EACH(entry, &stacks[phase])
				if (pam_entry_is(entry, modules[i]) && take_arguments(entry, arguments, notes) < 0)
					return -ENOMEM;
	return 0;
}

/* Whether the rule sends an ordinary user, on its list or off it, past other entries. */
static bool is_short_cut(const struct pam_entry *entry, struct pam_person person)
{
	for (int listed = 0; listed < 2; listed++) {
		person.listed = listed;
		int action = entry->actions[pam_person_answer(&person, entry)];
		if (action == PAM_DO_DONE || action > 0)
			return true;
	}
	return false;
}

int pam_review_staff(const struct pam_stack *stack, const char *service, const struct settings *settings,
		     struct strings *concerns)
{
	struct pam_person staff = {.kind = PERSON_LOCAL, .listed = true, .service = service, .settings = settings};
	bool gate_follows = false, gate_passed = false;

	FOR_EACH(entry, stack)
		gate_follows |= adopts(entry);
	FOR_EACH(entry, stack) {
		if (adopts(entry)) {
			int action = entry->actions[pam_person_answer(&staff, entry)];

			/* No rule after this one can admit a user whom it has failed. */
			if (action == PAM_DO_BAD || action == PAM_DO_DIE)
				break;
			gate_follows = false;
			gate_passed = true;
		}

		/* pam_localuser is in every EL stack, and singles nobody out unless it passes a gate. */
		bool is_rule = pam_entry_is(entry, "pam_access.so") || pam_entry_is(entry, "pam_listfile.so") ||
			       pam_entry_is(entry, "pam_succeed_if.so") ||
			       (gate_follows && pam_entry_is(entry, "pam_localuser.so"));
		if (is_rule && (gate_passed || is_short_cut(entry, staff)) &&
		    pam_review_remark(concerns, entry,
				      "people whom %s admits will now need a job; put staff in `admins` or `exempt`",
				      path_name(entry->module)) < 0)
			return -ENOMEM;
	}
	return 0;
}

static bool admits(const struct pam_stack *stack, const struct pam_person *person)
{
	return pam_person_walk(person, stack).status == PAM_SUCCESS;
}

/* A stand-in for such a line would carry those whom our module ignores past the rules that should judge them. */
static bool replaces_short_cut(const struct pam_stack *stack, const struct settings *settings)
{
	FOR_EACH(entry, stack)
		if (pam_review_replaces(entry, settings) && entry->actions[PAM_SUCCESS] != PAM_DO_OK)
			return true;
	return false;
}

/* What the edit does wrong to this kind of person, or NULL. */
static const char *find_harm(const struct pam_stack *before, const struct pam_stack *after, struct pam_person person)
{
	const struct settings *settings = person.settings;

	person.has_job = true;
	bool had_access = admits(before, &person);
	if (had_access && !admits(after, &person))
		return person.kind == PERSON_ROOT ? "lock root out" : "lock out users who own a job";

	person.has_job = false;
	if (person.kind == PERSON_ROOT || person.kind == PERSON_ADMIN) {
		person.module_missing = true;
		/* Under enforce=no, pam_slurm_adopt may go on refusing admins who have no job. */
		bool has_admins = settings->enforce && settings->admins[strspn(settings->admins, PAM_GROUP_SEPARATORS)];
		if (had_access && (person.kind == PERSON_ROOT || has_admins) && !admits(after, &person))
			return "lock root or the admins out if the module went missing";
		return NULL;
	}

	bool is_open = !settings->enforce || settings->action_no_jobs == ACTION_IGNORE;
	bool is_meant = is_open && (admits(before, &person) || !replaces_short_cut(before, settings));
	return admits(after, &person) && !is_meant ? "admit users who have no job" : NULL;
}

int pam_review_edit(const struct pam_stack *before, const struct pam_stack *after, const char *service,
		    const struct settings *settings, struct error *error)
{
	struct pam_person person = {.service = service, .settings = settings};

	for (person.kind = PERSON_ROOT; person.kind <= PERSON_DIRECTORY; person.kind++) {
		for (int listed = 0; listed < 2; listed++) {
			person.listed = listed;
			const char *harm = find_harm(before, after, person);
			if (!harm)
				continue;

			const struct pam_entry *old = before->items;
			FOR_EACH(entry, before)
				if (adopts(entry) && !adopts(old))
					old = entry;
			return error_set(error, EINVAL,
					 "%s:%u: the edit would %s.\n  Make this line `required`, and remove the rules "
					 "that depend on its short cut.",
					 old->file, old->lines.first, harm);
		}
	}
	return 0;
}
