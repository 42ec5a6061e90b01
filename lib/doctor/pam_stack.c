#include "doctor/pam_stack.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/cleanup.h"

#define LINKS_MAX 16

struct reader {
	const struct pam_source *source;
	const char *type;
	struct pam_stack *stack;
	struct error *error;
	unsigned includes;
};

/* Where the reader stands. */
struct place {
	const char *file;
	struct pam_span lines, origin;
	unsigned depth, level;
	bool typed; /* below "include" or "substack", which take the lines of one type */
};

/* An absolute link in an image points into the image. */
static int follow_links(const char *root, char path[PATH_SIZE])
{
	for (int i = 0; i < LINKS_MAX; i++) {
		char target[PATH_SIZE];
		ssize_t length = readlink(path, target, sizeof(target) - 1);

		if (length < 0)
			return errno == EINVAL ? 0 : -errno;
		target[length] = '\0';
		path_to_parent(path);
		int r = target[0] == '/' ? text_format(path, PATH_SIZE, "%s%s", root, target)
					 : text_append(path, PATH_SIZE, "/%s", target);
		if (r < 0)
			return r;
	}
	return -ELOOP;
}

static int locate(const char *root, const char *dir, const char *name, char path[PATH_SIZE])
{
	int r = text_format(path, PATH_SIZE, "%s%s%s", root, dir, name);

	return r < 0 ? r : follow_links(root, path);
}

static ssize_t load(const struct pam_source *source, const char *name, char path[PATH_SIZE], char **ret)
{
	int r = locate(source->root, *name == '/' ? "" : PAM_SITE_DIR "/", name, path);

	if (r == -ENOENT && *name != '/')
		r = locate(source->root, PAM_VENDOR_DIR "/", name, path);
	if (r < 0)
		return r;
	if (source->drafts)
		FOR_EACH(draft, source->drafts)
			if (text_equal(draft->path, path))
				return (*ret = strdup(draft->text)) ? (ssize_t)strlen(*ret) : -ENOMEM;
	return file_read(path, PAM_FILE_MAX, ret);
}

static void entry_free(struct pam_entry *entry)
{
	free(entry->module);
	strings_free(&entry->arguments);
}

static int add_entry(struct reader *reader, const struct place *place, enum pam_entry_kind kind, const char *control,
		     const char *module, char *arguments)
{
	if (reader->stack->count == PAM_ENTRIES_MAX)
		return error_set(reader->error, E2BIG, "%s:%u: the stack has more than %d entries", place->file,
				 place->lines.first, PAM_ENTRIES_MAX);

	struct pam_entry *entry = LIST_ADD(reader->stack);
	if (!entry)
		return error_system(reader->error, ENOMEM, "cannot read %s", place->file);
	*entry = (struct pam_entry){
		.kind = kind,
		.level = place->level,
		.module = strdup(module ? module : ""),
		.file = place->file,
		.lines = place->lines,
		.origin = place->origin,
	};
	pam_control_parse(control, entry->actions);

	int r = entry->module ? 0 : -ENOMEM;
	for (const char *word; r == 0 && arguments && (word = pam_line_word(&arguments));)
		r = strings_add(&entry->arguments, word);
	if (r == 0)
		return 0;
	/* Callers look at what was read of a stack, so no half-made entry stays in it. */
	entry_free(entry);
	reader->stack->count--;
	return error_system(reader->error, r, "cannot read %s", place->file);
}

static int read_file(struct reader *reader, const char *name, struct place place);

static int read_include(struct reader *reader, const struct place *place, const char *name, bool typed, bool substack)
{
	struct place inner = *place;
	int r = substack ? add_entry(reader, place, PAM_ENTRY_SUBSTACK, NULL, name, NULL) : 0;

	if (r < 0)
		return r;
	if (++reader->includes > PAM_INCLUDES_MAX)
		return error_set(reader->error, E2BIG, "%s:%u: more than %d includes; does a file include itself?",
				 place->file, place->lines.first, PAM_INCLUDES_MAX);
	inner.depth++;
	inner.level += substack;
	inner.typed |= typed;
	r = name && inner.depth < PAM_DEPTH_MAX ? read_file(reader, name, inner) : -ENOENT;
	return r == -ENOENT ? add_entry(reader, place, PAM_ENTRY_BROKEN, NULL, name, NULL) : r;
}

static bool is_type(const char *word)
{
	return text_equal_nocase(word, "auth") || text_equal_nocase(word, "account") ||
	       text_equal_nocase(word, "password") || text_equal_nocase(word, "session");
}

static int read_line(struct reader *reader, const struct place *place, char *line)
{
	const char *type = pam_line_word(&line);

	if (!type)
		return 0;
	if (*type == '-') /* only keeps a missing module out of the log */
		type++;
	if (text_equal_nocase(type, "@include"))
		return read_include(reader, place, pam_line_word(&line), false, false);

	/* A line of no known type counts against the type that was included, else against auth. */
	bool known = is_type(type);
	if (!known)
		type = place->typed ? reader->type : "auth";
	if (!text_equal_nocase(type, reader->type))
		return 0;

	const char *control = pam_line_word(&line), *module = pam_line_word(&line);
	bool substack = control && text_equal_nocase(control, "substack");
	if (substack || (control && text_equal_nocase(control, "include")))
		return read_include(reader, place, module, true, substack);
	return add_entry(reader, place, known && module ? PAM_ENTRY_MODULE : PAM_ENTRY_BROKEN, control, module, line);
}

static int read_file(struct reader *reader, const char *name, struct place place)
{
	CLEANUP(free_text) char *text = NULL;
	struct strings *files = &reader->stack->files;
	char path[PATH_SIZE];
	ssize_t length = load(reader->source, name, path, &text);

	if (length < 0)
		return error_system(reader->error, (int)length, "cannot read %s", path);
	if (strlen(text) != (size_t)length)
		return error_set(reader->error, EINVAL, "%s holds NUL bytes; save it as UTF-8", path);
	if (strings_add(files, path) < 0)
		return error_system(reader->error, ENOMEM, "cannot read %s", path);

	place.file = files->items[files->count - 1];
	place.lines.last = 0;
	for (char *rest = text; rest;) {
		place.lines.first = place.lines.last + 1;
		char *line = pam_line_next(&rest, &place.lines.last);
		if (!line)
			return error_set(reader->error, EINVAL, "%s:%u: the file ends in a backslash; remove it", path,
					 place.lines.last);
		if (place.depth == 0)
			place.origin = place.lines;

		int r = read_line(reader, &place, line);
		if (r < 0)
			return r;
	}
	return 0;
}

int pam_stack_read(struct pam_stack *stack, const struct pam_source *source, const char *type, struct error *error)
{
	struct reader reader = {.source = source, .type = type, .stack = stack, .error = error};
	char name[PATH_SIZE];

	/* As pam_start does. */
	(void)TEXT_COPY(name, path_name(source->service));
	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);

	int r = read_file(&reader, name, (struct place){0});
	if (stack->count > 0 || (r < 0 && r != -ENOENT))
		return r;

	stack->from_other = true;
	r = read_file(&reader, "other", (struct place){0});
	if (r != -ENOENT)
		return r;
	if (stack->files.count == 0)
		return error_set(error, ENOENT, "there is no %s" PAM_SITE_DIR "/%s", source->root, name);
	return 0;
}

void pam_stack_free(struct pam_stack *stack)
{
	FOR_EACH(entry, stack)
		entry_free(entry);
	free(stack->items);
	strings_free(&stack->files);
	*stack = (struct pam_stack){0};
}

bool pam_path_is_copy(const char *path)
{
	return strpbrk(path_name(path), ".~");
}

bool pam_service_has_file(const char *root, const char *service)
{
	char path[PATH_SIZE];

	return locate(root, PAM_SITE_DIR "/", service, path) == 0 ||
	       locate(root, PAM_VENDOR_DIR "/", service, path) == 0;
}

bool pam_entry_is(const struct pam_entry *entry, const char *module)
{
	return entry->kind == PAM_ENTRY_MODULE && text_equal(path_name(entry->module), module);
}

bool pam_entry_adopts(const struct pam_entry *entry)
{
	return pam_entry_is(entry, PAM_OUR_MODULE) && !strings_contain(&entry->arguments, PAM_FENCE_ONLY);
}

size_t pam_stack_jump(const struct pam_stack *stack, size_t from, int distance)
{
	unsigned level = stack->items[from].level;
	size_t next = from + 1;

	for (; distance > 0; distance--) {
		if (next == stack->count || stack->items[next].level < level)
			return SIZE_MAX;
		/* A substack counts as one. */
		for (next++; next < stack->count && stack->items[next].level > level;)
			next++;
	}
	return next;
}

int pam_stack_has_session_line(const char *root, const char *service, struct error *error)
{
	CLEANUP(pam_stack_free) struct pam_stack stack = {0};
	int r = pam_stack_read(&stack, &(struct pam_source){.root = root, .service = service}, "session", error);

	if (r < 0)
		return r;
	FOR_EACH(entry, &stack)
		if (pam_entry_adopts(entry))
			return 1;
	return 0;
}
