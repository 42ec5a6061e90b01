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
