/* "Did you mean". */
#pragma once

#include "base/list.h"

/* The one of the words that the text is a slip for, or NULL. Case does not count. */
const char *spelling_nearest(const char *text, const struct strings *words);
