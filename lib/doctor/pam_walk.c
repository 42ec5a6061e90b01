#include "doctor/pam_walk.h"

struct state {
	enum {
		UNDECIDED,
		POSITIVE,
		NEGATIVE
	} impression;
	struct pam_outcome outcome;
};

static size_t end_of_level(const struct pam_stack *stack, size_t index)
{
	unsigned level = stack->items[index].level;

	while (index < stack->count && stack->items[index].level >= level)
		index++;
	return index;
}

/* Applies an entry's control to its answer and returns the next index. `start` is the state as its level began. */
static size_t step(const struct pam_stack *stack, size_t index, int answer, struct state *state,
		   const struct state *start)
{
	const struct pam_entry *entry = &stack->items[index];
	int action = entry->actions[answer];

	switch (action) {
	case PAM_DO_IGNORE:
		return index + 1;
	case PAM_DO_RESET:
		*state = *start;
		return index + 1;
	case PAM_DO_OK:
	case PAM_DO_DONE:
		if (state->impression == UNDECIDED ||
		    (state->impression == POSITIVE && state->outcome.status == PAM_SUCCESS))
			*state = (struct state){POSITIVE, {answer, entry}};
		return action == PAM_DO_DONE && state->impression == POSITIVE ? end_of_level(stack, index) : index + 1;
	case PAM_DO_BAD:
	case PAM_DO_DIE:
		if (answer == PAM_IGNORE || answer == PAM_SUCCESS)
			answer = PAM_PERM_DENIED;
		if (state->impression != NEGATIVE)
			*state = (struct state){NEGATIVE, {answer, entry}};
		return action == PAM_DO_DIE ? end_of_level(stack, index) : index + 1;
	default:
		break;
	}

	/* A jump is no success: a stack that only jumps refuses. */
	size_t target = pam_stack_jump(stack, index, action);
	if (target != SIZE_MAX)
		return target;
	*state = (struct state){NEGATIVE, {PAM_PERM_DENIED, entry}};
	return end_of_level(stack, index);
}

struct pam_outcome pam_walk(const struct pam_stack *stack, pam_answer_function *answer, void *context)
{
	struct state state = {UNDECIDED, {PAM_PERM_DENIED, NULL}};
	struct state starts[PAM_DEPTH_MAX + 1] = {state};

	for (size_t i = 0; i < stack->count;) {
		const struct pam_entry *entry = &stack->items[i];

		if (entry->kind == PAM_ENTRY_SUBSTACK) {
			starts[entry->level + 1] = state;
			i++;
			continue;
		}
		int given = entry->kind == PAM_ENTRY_BROKEN ? PAM_PERM_DENIED : answer(entry, context);
		i = step(stack, i, given, &state, &starts[entry->level]);
	}
	return state.outcome;
}

static bool can_pass_by(const struct pam_stack *stack, size_t from, size_t entry)
{
	for (size_t answer = 0; answer < PAM_ANSWERS; answer++) {
		const int action = stack->items[from].actions[answer];

		if (action == PAM_DO_DONE || (action > 0 && pam_stack_jump(stack, from, action) > entry))
			return true;
	}
	return false;
}

/* The tests of pam_succeed_if that follow our line are for root and admins. */
static int answer_after_refusal(const struct pam_entry *entry, void *was_reached)
{
	*(bool *)was_reached |= pam_entry_adopts(entry);
	if (pam_entry_adopts(entry) || pam_entry_is(entry, "pam_deny.so"))
		return PAM_SESSION_ERR;
	return *(bool *)was_reached && pam_entry_is(entry, "pam_succeed_if.so") ? PAM_AUTH_ERR : PAM_SUCCESS;
}

bool pam_refusal_holds(const struct pam_stack *stack)
{
	bool was_reached = false;
	size_t ours = 0;

	while (ours < stack->count && !pam_entry_adopts(&stack->items[ours]))
		ours++;
	for (size_t i = 0; i < ours; i++)
		if (stack->items[i].kind != PAM_ENTRY_SUBSTACK && can_pass_by(stack, i, ours))
			return false;
	return pam_walk(stack, answer_after_refusal, &was_reached).status != PAM_SUCCESS && was_reached;
}
