#include "fuzz.h"

#include <ftw.h>
#include <sys/stat.h>

#include "base/file.h"

char *fuzz_text(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);

	require(text);
	return text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void remove_root(void)
{
	(void)nftw(fuzz_root(), remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_root(void)
{
	static char root[] = "/tmp/gpu-adopt-fuzz.XXXXXX";
	static bool made;

	if (!made) {
		umask(022);
		require(mkdtemp(root) && atexit(remove_root) == 0);
		made = true;
	}
	return root;
}

void fuzz_put(const char *path, const void *data, size_t size)
{
	char full[PATH_SIZE], dir[PATH_SIZE];

	require(TEXT_FORMAT(full, "%s%s", fuzz_root(), path) == 0);
	(void)TEXT_COPY(dir, full);
	path_to_parent(dir);
	require(directory_make(dir, 0700) == 0);
	(void)remove(full); /* some file systems flush a file that is rewritten in place */
	CLEANUP(close_file) FILE *file = fopen(full, "we");
	require(file && fwrite(data, 1, size, file) == size);
}
