/* What the libFuzzer targets share. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input as a string for the caller to free. */
char *fuzz_text(const uint8_t *data, size_t size);

/* A scratch directory that is removed at exit. */
const char *fuzz_root(void);

/* Writes a file at a path within it. */
void fuzz_put(const char *path, const void *data, size_t size);

static inline void require(bool promise)
{
	if (!promise)
		abort();
}
