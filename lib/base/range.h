/* Lists of numbers and ranges, such as "0-3,8": the kernel's CPUs, a job's GPUs, the brackets of a host list. */
#pragma once

#include <stdint.h>

struct range {
	uint64_t first, last; /* at most UINT32_MAX */
	int width;            /* the digits of `first`, with its leading zeros */
};

/* Reads the range at *text and steps to the next, or to what follows the list. A failure leaves *text alone. */
int range_take(const char **text, struct range *ret);

static inline uint64_t range_size(const struct range *range)
{
	return range->last - range->first + 1;
}
