/* Growing arrays: any struct with the members `items` and `count`, which starts out zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define FOR_EACH(item, list)                                                                                           \
	for (__typeof__(*(list)->items) *(item) = (list)->items; (item) && (item) < (list)->items + (list)->count;     \
	     (item)++)

/* Appends a zeroed item and returns it, or NULL if memory is short. Earlier items may move. */
#define LIST_ADD(list) ((__typeof__((list)->items))list_add(&(list)->items, &(list)->count, sizeof(*(list)->items)))
void *list_add(void *items_pointer, size_t *count, size_t item_size);

/* A list that owns its strings. */
struct strings {
	char **items;
	size_t count;
};

int strings_add(struct strings *strings, const char *text);
bool strings_contain(const struct strings *strings, const char *text);
void strings_free(struct strings *strings);
