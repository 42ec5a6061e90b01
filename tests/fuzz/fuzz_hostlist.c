/* libFuzzer target: a list, a "|" and a name. Finding a name and picking one must agree with the expanded list. */
#include "fuzz.h"
#include "slurm/hostlist.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *text = fuzz_text(data, size);
	CLEANUP(strings_free) struct strings names = {0};
	char *sought = text, picked[256];
	const char *list = strsep(&sought, "|");

	int position = sought ? hostlist_find(list, sought) : -1;
	if (position >= 0)
		require(hostlist_at(list, (size_t)position, picked, sizeof(picked)) == 0 && text_equal(picked, sought));
	if (hostlist_expand(list, 64, &names) < 0)
		return 0;
	FOR_EACH(name, &names) {
		position = hostlist_find(list, *name);
		require(position >= 0 && position <= name - names.items && text_equal(names.items[position], *name));
	}
	return 0;
}
