/* libFuzzer target: each name of a host list is found in it, no later than its place. */
#include "fuzz.h"
#include "slurm/hostlist.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *text = fuzz_text(data, size);
	CLEANUP(strings_free) struct strings names = {0};

	if (hostlist_expand(text, 64, &names) < 0)
		return 0;
	FOR_EACH(name, &names) {
		int position = hostlist_find(text, *name);

		require(position >= 0 && position <= name - names.items && text_equal(names.items[position], *name));
	}
	return 0;
}
