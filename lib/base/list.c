#include "base/list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void *list_add(void *items_pointer, size_t *count, size_t item_size)
{
	char *items;

	memcpy(&items, items_pointer, sizeof(items));
	/* The room is the next power of two, so it needs no member of its own. */
	if ((*count & (*count - 1)) == 0) {
		items = reallocarray(items, *count ? *count * 2 : 1, item_size);
		if (!items)
			return NULL;
		memcpy(items_pointer, &items, sizeof(items));
	}
	return memset(items + (*count)++ * item_size, 0, item_size);
}

int strings_add(struct strings *strings, const char *text)
{
	char *copy = strdup(text);
	char **slot = copy ? LIST_ADD(strings) : NULL;

	if (!slot) {
		free(copy);
		return -ENOMEM;
	}
	*slot = copy;
	return 0;
}

bool strings_contain(const struct strings *strings, const char *text)
{
	FOR_EACH(item, strings)
		if (text_equal(*item, text))
			return true;
	return false;
}

void strings_free(struct strings *strings)
{
	FOR_EACH(item, strings)
		free(*item);
	free(strings->items);
	*strings = (struct strings){0};
}
