/* A report is built once, as JSON, and printed either so or for people. */
#pragma once

#include <json.h>
#include <stdbool.h>

#include "base/list.h"

void json_free(json_object **object);

/* An empty text becomes null. */
void json_set_text(json_object *object, const char *key, const char *text);
void json_set_number(json_object *object, const char *key, int64_t number);
void json_set_flag(json_object *object, const char *key, bool flag);

/* These add a new array or object, and return it. */
json_object *json_add_array(json_object *object, const char *key);
json_object *json_append_object(json_object *array);

void json_print(json_object *object);

struct column {
	const char *title, *key;
};

/* Prints an array of objects as a table. Lists are joined with commas, and all text is escaped for the terminal. */
void table_print(json_object *rows, const struct column columns[], size_t count);

/* Prints one object likewise, a field to a line. */
void fields_print(json_object *object, const struct column fields[], size_t count);
