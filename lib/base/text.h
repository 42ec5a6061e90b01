/* Bounded strings. Whatever does not fit is cut short and reported as -ENAMETOOLONG. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

int text_format(char *buffer, size_t size, const char *format, ...) PRINTF(3, 4);
int text_append(char *buffer, size_t size, const char *format, ...) PRINTF(3, 4);
int text_copy(char *buffer, size_t size, const char *text);

/* The same for an array. */
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
#define TEXT_COPY(array, text) text_copy(array, sizeof(array), text)

bool text_equal(const char *a, const char *b);
bool text_equal_nocase(const char *a, const char *b);

/* What follows the prefix, or NULL if the text does not begin with it. */
const char *text_after(const char *text, const char *prefix);

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* The next non-empty piece of *rest between separators, cut in place; NULL when none is left. */
char *text_next(char **rest, const char *separators);

/* Reads the decimal digits at *text, at least one, and steps past them. */
int text_take_number(const char **text, uint64_t max, uint64_t *ret);

/* The whole text as a decimal number of at most max. */
int text_to_number(const char *text, uint64_t max, uint64_t *ret);

/* Copies text for a log or a terminal: all but printable ASCII becomes \xNN, as do backslashes and double quotes. */
const char *text_escape(char *buffer, size_t size, const char *text);
#define TEXT_ESCAPE(array, text) text_escape(array, sizeof(array), text)
