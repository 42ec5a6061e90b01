#include "output.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define COLUMNS_MAX 12
#define CELL_SIZE 4096

void json_free(json_object **object)
{
	json_object_put(*object);
}

void json_set_text(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, *text ? json_object_new_string(text) : NULL);
}

void json_set_number(json_object *object, const char *key, int64_t number)
{
	json_object_object_add(object, key, json_object_new_int64(number));
}

void json_set_flag(json_object *object, const char *key, bool flag)
{
	json_object_object_add(object, key, json_object_new_boolean(flag));
}

json_object *json_add_array(json_object *object, const char *key)
{
	json_object *array = json_object_new_array();

	json_object_object_add(object, key, array);
	return array;
}

json_object *json_append_object(json_object *array)
{
	json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

void json_print(json_object *object)
{
	puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE));
}

/* Text that is safe already, such as a name that was escaped for JSON's sake, is not escaped twice. */
static const char *printable(const char *text, char escaped[CELL_SIZE])
{
	for (const char *c = text; *c; c++)
		if (*c < ' ' || *c > '~')
			return text_escape(escaped, CELL_SIZE, text);
	return text;
}

static void append_value(char cell[CELL_SIZE], json_object *value)
{
	char escaped[CELL_SIZE];

	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++)
			append_value(cell, json_object_array_get_idx(value, i));
	} else if (json_object_is_type(value, json_type_boolean)) {
		(void)text_append(cell, CELL_SIZE, "%s", json_object_get_boolean(value) ? "yes" : "no");
	} else if (value) {
		(void)text_append(cell, CELL_SIZE, "%s%s", *cell ? "," : "",
				  printable(json_object_get_string(value), escaped));
	}
}

static const char *field_text(json_object *object, const char *key, char cell[CELL_SIZE])
{
	cell[0] = '\0';
	append_value(cell, json_object_object_get(object, key));
	return *cell ? cell : "-";
}

void fields_print(json_object *object, const struct column fields[], size_t count)
{
	char cell[CELL_SIZE];

	for (size_t i = 0; i < count; i++)
		printf("%-16s%s\n", fields[i].title, field_text(object, fields[i].key, cell));
}

/* Row 0 is the titles. */
static const char *cell_text(json_object *rows, size_t row, const struct column *column, char cell[CELL_SIZE])
{
	return row == 0 ? column->title : field_text(json_object_array_get_idx(rows, row - 1), column->key, cell);
}

void table_print(json_object *rows, const struct column columns[], size_t count)
{
	const size_t last_row = json_object_array_length(rows);
	int widths[COLUMNS_MAX] = {0};
	char cell[CELL_SIZE];

	for (size_t row = 0; row <= last_row; row++) {
		for (size_t i = 0; i + 1 < count; i++) {
			int width = (int)strlen(cell_text(rows, row, &columns[i], cell)) + 2;

			widths[i] = width > widths[i] ? width : widths[i];
		}
	}
	for (size_t row = 0; row <= last_row; row++) {
		for (size_t i = 0; i < count; i++)
			printf("%-*s", widths[i], cell_text(rows, row, &columns[i], cell));
		putchar('\n');
	}
}
