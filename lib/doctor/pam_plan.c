#include "doctor/pam_plan.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "doctor/pam_block.h"
#include "doctor/pam_review.h"

/* Before 1.6, libpam splits a line of 1024 bytes in two. */
#define ARGUMENTS_SIZE 900

static const char *const types[PHASE_COUNT] = {"account", "session"};

struct editor {
	struct pam_plan *plan;
	struct error *error;
	struct pam_source source;             /* reads the drafts */
	struct pam_drafts drafts;             /* one for each change of the plan */
	struct strings unterminated;          /* files that had no final newline */
	struct pam_stack now[PHASE_COUNT];    /* as on disk */
	struct pam_stack bare[PHASE_COUNT];   /* without our blocks; empty for `disable` */
	struct pam_stack edited[PHASE_COUNT]; /* as planned */

	unsigned places[PHASE_COUNT];
	char arguments[ARGUMENTS_SIZE];
	struct strings admins;
	bool root_gets_in;
	unsigned fence_place; /* for cron and atd, which have no other block */
};

static void editor_free(struct editor *editor)
{
	for (int phase = 0; phase < PHASE_COUNT; phase++) {
		pam_stack_free(&editor->now[phase]);
		pam_stack_free(&editor->bare[phase]);
		pam_stack_free(&editor->edited[phase]);
	}
	FOR_EACH(draft, &editor->drafts)
		free(draft->text);
	free(editor->drafts.items);
	strings_free(&editor->unterminated);
	strings_free(&editor->admins);
}

static int out_of_memory(struct editor *editor)
{
	return error_system(editor->error, ENOMEM, "cannot edit the stack of %s", editor->source.service);
}

static int read_stacks(struct editor *editor, struct pam_stack stacks[PHASE_COUNT])
{
	int r = 0;

	for (int phase = 0; r == 0 && phase < PHASE_COUNT; phase++)
		r = pam_stack_read(&stacks[phase], &editor->source, types[phase], editor->error);
	return r;
}

static struct pam_draft *find_draft(const struct editor *editor, const char *path)
{
	FOR_EACH(draft, &editor->drafts)
		if (text_equal(draft->path, path))
			return draft;
	return NULL;
}

/* Starts a change to the file, and a draft of it with our blocks undone. */
static int load_file(struct editor *editor, const char *path)
{
	struct pam_change *change = LIST_ADD(editor->plan);
	struct pam_draft *draft = LIST_ADD(&editor->drafts);
	size_t size;

	if (!change || !draft)
		return out_of_memory(editor);
	(void)TEXT_COPY(change->path, path);
	(void)TEXT_COPY(change->original, path);
	(void)TEXT_COPY(draft->path, path);
	ssize_t length = file_read(path, PAM_FILE_MAX, &change->before);
	if (length < 0)
		return error_system(editor->error, (int)length, "cannot read %s", path);

	FILE *out = open_memstream(&draft->text, &size);
	if (!out)
		return out_of_memory(editor);
	int r = pam_blocks_undo(out, path, change->before, editor->error);
	if (fclose(out) != 0 || (r > 0 && strings_add(&editor->unterminated, path) < 0))
		return out_of_memory(editor);
	return r < 0 ? r : 0;
}

static int load_files(struct editor *editor)
{
	int r = read_stacks(editor, editor->now);

	for (int phase = 0; phase < PHASE_COUNT; phase++)
		FOR_EACH(path, &editor->now[phase].files)
			if (r == 0 && !find_draft(editor, *path))
				r = load_file(editor, *path);
	editor->source.drafts = &editor->drafts;
	return r;
}

/* Prints what stands for the text at line *number, and returns how many bytes of it that took. */
static size_t print_line(const struct editor *editor, FILE *out, const char *path, const char *text, unsigned *number)
{
	size_t length = pam_text_line_length(text);

	for (int phase = 0; phase < PHASE_COUNT; phase++) {
		FOR_EACH(entry, &editor->bare[phase]) {
			if (entry->lines.first != *number || !text_equal(entry->file, path) ||
			    !pam_review_replaces(entry, &editor->plan->settings))
				continue;
			for (; *number < entry->lines.last; ++*number)
				length += pam_text_line_length(text + length);
			pam_block_print_stand_in(out, types[phase], entry, text, length, editor->source.service,
						 editor->root_gets_in);
			return length;
		}
	}
	if (!pam_block_is_gap(text))
		(void)fwrite(text, 1, length, out);
	return length;
}

static void print_file(const struct editor *editor, FILE *out, const struct pam_draft *draft)
{
	const char *text = draft->text;

	for (unsigned number = 1;; number++) {
		for (int phase = 0; phase < PHASE_COUNT; phase++)
			if (draft == editor->drafts.items && editor->places[phase] == number)
				pam_block_print(out, types[phase], editor->arguments, &editor->admins);
		if (editor->fence_place == number)
			pam_block_print_fence(out);
		if (!*text)
			return;
		text += print_line(editor, out, draft->path, text, &number);
	}
}

/* Fills in each change's new text, and makes that the draft. */
static int edit_files(struct editor *editor)
{
	for (size_t i = 0; i < editor->drafts.count; i++) {
		struct pam_draft *draft = &editor->drafts.items[i];
		char **after = &editor->plan->items[i].after;
		size_t size;
		FILE *out = open_memstream(after, &size);

		if (!out)
			return out_of_memory(editor);
		print_file(editor, out, draft);
		if (fclose(out) != 0 ||
		    (strings_contain(&editor->unterminated, draft->path) && pam_blocks_unterminate(after) < 0))
			return out_of_memory(editor);
		free(draft->text);
		draft->text = strdup(*after);
		if (!draft->text)
			return out_of_memory(editor);
	}
	return 0;
}

static void drop_idle_changes(struct pam_plan *plan)
{
	size_t kept = 0;

	FOR_EACH(change, plan) {
		if (!change->after || !text_equal(change->before, change->after)) {
			plan->items[kept++] = *change;
			continue;
		}
		free(change->before);
		free(change->after);
	}
	plan->count = kept;
}

/* Whether a PAM line can hold the word without escapes. */
static bool is_plain(const char *word)
{
	return !strpbrk(word, "[]#") && word[strlen(word) - 1] != '\\';
}

static int take_settings(struct editor *editor)
{
	CLEANUP(strings_free) struct strings arguments = {0};
	struct settings *settings = &editor->plan->settings;
	char admins[sizeof(settings->admins)], *rest = admins;

	if (pam_review_arguments(editor->now, &arguments, &editor->plan->notes) < 0)
		return out_of_memory(editor);
	FOR_EACH(word, &arguments)
		if (!is_plain(*word) ||
		    TEXT_APPEND(editor->arguments, strpbrk(*word, " \t") ? " [%s]" : " %s", *word) < 0)
			return error_set(editor->error, EINVAL,
					 "the argument %.60s is too long or too odd for a PAM line.\n"
					 "  Move it to gpu-adopt.conf.",
					 *word);

	int r = settings_load(settings, editor->source.root, (int)arguments.count, (const char *const *)arguments.items,
			      editor->error);
	if (r < 0)
		return r;
	if (!text_equal(settings->service, "*") && !text_equal(settings->service, editor->source.service))
		return error_set(editor->error, EINVAL, "service=%s would keep the module idle in %s.\n  Remove it.",
				 settings->service, editor->source.service);

	(void)TEXT_COPY(admins, settings->admins);
	for (const char *group; (group = text_next(&rest, PAM_GROUP_SEPARATORS));) {
		if (!is_plain(group))
			return error_set(editor->error, EINVAL, "admins: a PAM line cannot name the group %s", group);
		if (strings_add(&editor->admins, group) < 0)
			return out_of_memory(editor);
	}
	return 0;
}

static int check_service_file(struct editor *editor)
{
	const struct pam_change *own = editor->plan->items;
	const char *generator = pam_file_generator(own->path, own->before);

	if (generator)
		return error_set(editor->error, EPERM,
				 "%s is written by %s, which would undo the edit.\n"
				 "  Give %s a file of its own that includes it.",
				 own->path, generator, editor->source.service);
	for (int phase = 0; phase < PHASE_COUNT; phase++)
		if (editor->bare[phase].from_other)
			return error_set(editor->error, EINVAL,
					 "%s has no %s lines of its own, and ours would hide those of \"other\".\n"
					 "  Add \"%s include other\" to %s" PAM_SITE_DIR "/%s.",
					 editor->source.service, types[phase], types[phase], editor->source.root,
					 editor->source.service);
	return 0;
}

static int check_old_line(struct editor *editor, const struct pam_entry *entry)
{
	const struct pam_draft *draft = find_draft(editor, entry->file);
	bool is_included = draft != editor->drafts.items;
	const char *generator = pam_file_generator(draft->path, draft->text);

	if (is_included && strstr(draft->path, PAM_VENDOR_DIR "/"))
		generator = "the package manager";
	if (generator)
		return error_set(
			editor->error, EPERM,
			"%s:%u: this line has to go, but the file is written by %s.\n"
			"  Move the line to %s" PAM_SITE_DIR "/%s, and take it out of any profile that adds it.",
			entry->file, entry->lines.first, generator, editor->source.root, editor->source.service);

	int r = pam_review_remark(&editor->plan->notes, entry, "replacing this %s line", path_name(entry->module));
	if (r == 0 && is_included &&
	    (pam_entry_is(entry, PAM_OUR_MODULE) || strings_contain(&entry->arguments, "service=*")))
		r = pam_review_remark(&editor->plan->concerns, entry,
				      "other services that include this file lose this line");
	return r < 0 ? out_of_memory(editor) : 0;
}

static int review_access(struct editor *editor)
{
	struct pam_plan *plan = editor->plan;
	const struct pam_stack *account = &editor->bare[PHASE_ACCOUNT];
	struct pam_person root = {.listed = true, .service = editor->source.service, .settings = &plan->settings};

	/* Rules that limit root must go on doing so. But if they leave root no way in, the stand-in gives one. */
	editor->root_gets_in = pam_person_walk(&root, account).status == PAM_SUCCESS;
	if (plan->settings.enforce && pam_review_staff(account, root.service, &plan->settings, &plan->concerns) < 0)
		return out_of_memory(editor);
	return 0;
}

static int prepare(struct editor *editor)
{
	int r = check_service_file(editor);

	FOR_EACH(draft, &editor->drafts)
		if (r == 0)
			r = pam_file_check(draft->path, draft->text, editor->error);
	if (r == 0)
		r = take_settings(editor);
	for (int phase = 0; r == 0 && phase < PHASE_COUNT; phase++) {
		r = pam_review_place(&editor->bare[phase], (enum pam_phase)phase, &editor->places[phase],
				     editor->error);
		FOR_EACH(entry, &editor->bare[phase])
			if (r == 0 && pam_review_replaces(entry, &editor->plan->settings))
				r = check_old_line(editor, entry);
	}
	return r < 0 ? r : review_access(editor);
}

static int verify(struct editor *editor)
{
	struct pam_plan *plan = editor->plan;
	struct pam_person root = {.listed = true, .service = editor->source.service, .settings = &plan->settings};
	int r = read_stacks(editor, editor->edited);

	for (int phase = 0; r == 0 && phase < PHASE_COUNT; phase++) {
		r = pam_review_edit(&editor->bare[phase], &editor->edited[phase], root.service, &plan->settings,
				    editor->error);
		if (r < 0 || pam_person_walk(&root, &editor->edited[phase]).status == PAM_SUCCESS)
			continue;

		const struct pam_entry *cause = pam_person_walk(&root, &editor->bare[phase]).cause;
		if (!cause)
			return error_set(editor->error, EPERM,
					 "%s: no %s line succeeds for root, so root is locked out.\n"
					 "  Add \"%s required pam_unix.so\".",
					 plan->items->path, types[phase], types[phase]);
		r = error_set(editor->error, EPERM,
			      "%s:%u: this line locks root out, and root is the way back in when all else fails.\n"
			      "  Let root pass it. sshd's PermitRootLogin can limit root instead.",
			      cause->file, cause->lines.first);
	}
	return r;
}

int pam_plan_enable(struct pam_plan *plan, const char *root, const char *service, struct error *error)
{
	CLEANUP(editor_free) struct editor editor = {.plan = plan, .error = error, .source = {root, service, NULL}};
	int r = load_files(&editor);

	if (r == 0)
		r = read_stacks(&editor, editor.bare);
	if (r == 0)
		r = prepare(&editor);
	if (r == 0)
		r = edit_files(&editor);
	if (r == 0)
		r = verify(&editor);
	if (r == 0)
		r = pam_change_copy_vendor_file(plan->items, &editor.source, error);
	if (r == 0)
		drop_idle_changes(plan);
	return r;
}

int pam_plan_disable(struct pam_plan *plan, const char *root, const char *service, struct error *error)
{
	CLEANUP(editor_free) struct editor editor = {.plan = plan, .error = error, .source = {root, service, NULL}};
	int r = load_files(&editor);

	if (r == 0)
		r = edit_files(&editor);
	if (r < 0)
		return r;

	/* The service's file goes last: without its blocks, a stand-in in another file would admit anyone. */
	struct pam_change own = plan->items[0];
	pam_change_undo_copy(&own);
	plan->items[0] = plan->items[plan->count - 1];
	plan->items[plan->count - 1] = own;
	drop_idle_changes(plan);
	return 0;
}

static int place_fence(struct editor *editor)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};
	const struct pam_draft *own = editor->drafts.items;
	const char *generator = pam_file_generator(own->path, own->text);

	int r = pam_file_check(own->path, own->text, editor->error);
	if (r == 0)
		r = pam_stack_read(&stack, &editor->source, types[PHASE_SESSION], editor->error);
	if (r < 0)
		return r;
	if (generator || stack.from_other || stack.count == 0)
		return error_set(
			editor->error, EINVAL,
			"%s %s, so the fence cannot be added.\n  Give %s a file with session lines of its own.",
			own->path, generator ? "is generated" : "has no session lines", editor->source.service);
	/* Before all others, where no jump and no `sufficient` line passes it by. */
	editor->fence_place = stack.items->origin.first;
	return 0;
}

int pam_plan_fence(struct pam_plan *plan, const char *root, const char *service, bool wanted, struct error *error)
{
	CLEANUP(editor_free) struct editor editor = {.plan = plan, .error = error, .source = {root, service, NULL}};
	struct pam_stack *now = &editor.now[PHASE_SESSION];

	if (!pam_service_has_file(root, service))
		return 0;
	/* The files that it includes are left alone: blocks in them are sshd's. */
	int r = pam_stack_read(now, &editor.source, types[PHASE_SESSION], error);
	if (r < 0 || now->files.count == 0)
		return r;
	r = load_file(&editor, now->files.items[0]);
	editor.source.drafts = &editor.drafts;
	if (r == 0 && wanted)
		r = place_fence(&editor);
	if (r == 0)
		r = edit_files(&editor);
	if (r == 0 && wanted)
		r = pam_change_copy_vendor_file(plan->items, &editor.source, error);
	else if (r == 0)
		pam_change_undo_copy(plan->items);
	if (r == 0)
		drop_idle_changes(plan);
	return r;
}

void pam_plan_free(struct pam_plan *plan)
{
	FOR_EACH(change, plan) {
		free(change->before);
		free(change->after);
	}
	free(plan->items);
	strings_free(&plan->notes);
	strings_free(&plan->concerns);
}
