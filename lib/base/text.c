#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define WHITE_SPACE " \t\r\n\v\f"

static PRINTF(3, 0) int format_into(char *buffer, size_t size, const char *format, va_list arguments)
{
	int length = vsnprintf(buffer, size, format, arguments);

	return length < 0 || (size_t)length >= size ? -ENAMETOOLONG : 0;
}

int text_format(char *buffer, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int r = format_into(buffer, size, format, arguments);
	va_end(arguments);
	return r;
}

int text_append(char *buffer, size_t size, const char *format, ...)
{
	size_t used = strlen(buffer);
	va_list arguments;

	va_start(arguments, format);
	int r = format_into(buffer + used, size - used, format, arguments);
	va_end(arguments);
	return r;
}

int text_copy(char *buffer, size_t size, const char *text)
{
	const size_t length = strnlen(text, size - 1);

	memcpy(buffer, text, length);
	buffer[length] = '\0';
	return text[length] ? -ENAMETOOLONG : 0;
}

bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

bool text_equal_nocase(const char *a, const char *b)
{
	return strcasecmp(a, b) == 0;
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

char *text_trim(char *text)
{
	text += strspn(text, WHITE_SPACE);
	for (size_t end = strlen(text); end > 0 && strchr(WHITE_SPACE, text[end - 1]); end--)
		text[end - 1] = '\0';
	return text;
}

char *text_next(char **rest, const char *separators)
{
	char *piece;

	do
		piece = strsep(rest, separators);
	while (piece && !*piece);
	return piece;
}

int text_take_number(const char **text, uint64_t max, uint64_t *ret)
{
	const char *p = *text;
	uint64_t number = 0;

	for (; *p >= '0' && *p <= '9'; p++)
		if (__builtin_mul_overflow(number, 10, &number) || __builtin_add_overflow(number, *p - '0', &number))
			return -ERANGE;
	if (p == *text)
		return -EINVAL;
	if (number > max)
		return -ERANGE;
	*text = p;
	*ret = number;
	return 0;
}

int text_to_number(const char *text, uint64_t max, uint64_t *ret)
{
	int r = text_take_number(&text, max, ret);

	return r == 0 && *text ? -EINVAL : r;
}

const char *text_escape(char *buffer, size_t size, const char *text)
{
	size_t used = 0;

	for (; *text && used + sizeof("\\xNN") <= size; text++) {
		unsigned char c = (unsigned char)*text;

		if (c >= ' ' && c <= '~' && c != '\\' && c != '"')
			buffer[used++] = *text;
		else
			used += (size_t)snprintf(buffer + used, size - used, "\\x%02x", c);
	}
	buffer[used] = '\0';
	return buffer;
}
