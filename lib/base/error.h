/* A function that can fail returns a negative errno. If it takes a struct error, it also says why in words. */
#pragma once

#include "base/text.h"

struct error {
	char text[768];
};

/* Sets the text and returns -code. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF(3, 4);

/* The same, with ": " and the system's words for the code appended. The code may have either sign. */
int error_system(struct error *error, int code, const char *format, ...) PRINTF(3, 4);
