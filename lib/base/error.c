#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Formats into a copy, so that the old text may be one of the arguments. */
static PRINTF(2, 0) void error_format(struct error *error, const char *format, va_list arguments)
{
	struct error copy;

	(void)vsnprintf(copy.text, sizeof(copy.text), format, arguments);
	*error = copy;
}

int error_set(struct error *error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	error_format(error, format, arguments);
	va_end(arguments);
	return -abs(code);
}

int error_system(struct error *error, int code, const char *format, ...)
{
	va_list arguments;
	char buffer[128];

	va_start(arguments, format);
	error_format(error, format, arguments);
	va_end(arguments);
	(void)TEXT_APPEND(error->text, ": %s", strerror_r(abs(code), buffer, sizeof(buffer)));
	return -abs(code);
}
