#include "image.h"

#include <ftw.h>
#include <sys/stat.h>

static char image[PATH_SIZE];
static struct strings kept;

int image_setup(void **state)
{
	(void)state;
	umask(022);
	(void)TEXT_COPY(image, "/tmp/gpu-adopt-test.XXXXXX");
	return mkdtemp(image) ? chdir(image) : -1;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

int image_teardown(void **state)
{
	(void)state;
	strings_free(&kept);
	return chdir("/") < 0 ? -1 : nftw(image, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

char *keep(const char *text)
{
	assert_ok(strings_add(&kept, text));
	return kept.items[kept.count - 1];
}

char *formatted(const char *format, ...)
{
	CLEANUP(free_text) char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	assert_true(vasprintf(&text, format, arguments) >= 0);
	va_end(arguments);
	return keep(text);
}

char *joined(const struct strings *strings)
{
	char *text = keep("");

	FOR_EACH(item, strings)
		text = formatted("%s%s%s", text, item == strings->items ? "" : " ", *item);
	return text;
}

const char *in_image(const char *path)
{
	return formatted("%s%s", image, path);
}

static const char *make_room_for(const char *path)
{
	char *dir = keep(in_image(path));

	path_to_parent(dir);
	assert_ok(directory_make(dir, 0755));
	return in_image(path);
}

void put(const char *path, const char *format, ...)
{
	CLEANUP(close_file) FILE *file = fopen(make_room_for(path), "we");
	va_list arguments;

	assert_non_null(file);
	va_start(arguments, format);
	(void)vfprintf(file, format, arguments);
	va_end(arguments);
}

void put_link(const char *path, const char *target)
{
	assert_ok(symlink(target, make_room_for(path)));
}

void remove_tree(const char *path)
{
	assert_true(nftw(in_image(path), remove_one, 8, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT);
}

const char *get(const char *path)
{
	CLEANUP(free_text) char *text = NULL;

	assert_true(file_read(in_image(path), 1 << 20, &text) >= 0);
	return keep(text);
}

void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no \"%s\" in:\n%s", part, text);
}
