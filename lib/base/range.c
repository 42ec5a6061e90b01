#include "base/range.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"

int range_take(const char **text, struct range *ret)
{
	const char *p = *text;
	int r = text_take_number(&p, UINT32_MAX, &ret->first);

	if (r < 0)
		return r;
	ret->width = (int)(p - *text);
	ret->last = ret->first;
	if (*p == '-') {
		p++;
		r = text_take_number(&p, UINT32_MAX, &ret->last);
	}
	if (r < 0 || ret->last < ret->first)
		return r < 0 ? r : -EINVAL;
	*text = p + (*p == ',' && isdigit((unsigned char)p[1]));
	return 0;
}
