#include "doctor/spelling.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define WORD_MAX 63

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t distance(const char *a, const char *b)
{
	const size_t rows = strnlen(a, WORD_MAX), columns = strnlen(b, WORD_MAX);
	size_t cost[WORD_MAX + 1][WORD_MAX + 1];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			cost[i][j] = i + j;
			if (i == 0 || j == 0)
				continue;
			cost[i][j] = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			cost[i][j] = MIN(cost[i][j], cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[rows][columns];
}

const char *spelling_nearest(const char *text, const struct strings *words)
{
	const char *nearest = NULL;
	size_t least = strlen(text) <= 4 ? 2 : strlen(text) <= 9 ? 3 : 4;

	FOR_EACH(word, words) {
		size_t slips = distance(text, *word);

		if (slips < least && slips < strlen(*word) - 1) {
			least = slips;
			nearest = *word;
		}
	}
	return nearest;
}
