/* libFuzzer target: a record is taken whole or not at all. */
#include "fuzz.h"
#include "login/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *text = fuzz_text(data, size);
	CLEANUP(record_free) struct record record = {0};

	if (record_parse(text, &record) < 0)
		require(!*record.job.id && record.closed.count == 0 && record.stage == STAGE_BEGUN);
	else
		require(*record.job.id && record.stage <= STAGE_READY && record.job.keeper >= 0 && record.watcher >= 0);
	return 0;
}
