/* libFuzzer target: any text as the settings file and as a module argument. */
#include "base/paths.h"
#include "fuzz.h"
#include "login/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *text = fuzz_text(data, size);
	struct settings settings;
	struct error error = {""};

	fuzz_put(SETTINGS_FILE, data, size);
	int r = settings_load(&settings, fuzz_root(), 1, (const char *[]){text}, &error);
	require(r == 0 || *error.text);
	require(settings.action_no_jobs == ACTION_DENY || settings.action_no_jobs == ACTION_IGNORE);
	return 0;
}
