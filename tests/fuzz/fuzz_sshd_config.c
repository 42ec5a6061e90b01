/* libFuzzer target: any text as sshd_config, which may include itself. */
#include "doctor/sshd_config.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sshd_value value = {0};

	/* An include must not lead out of the scratch directory. */
	if (memchr(data, '.', size))
		return 0;
	fuzz_put(SSHD_CONFIG, data, size);
	int r = sshd_config_find(fuzz_root(), (const char *[]){"UsePAM", NULL}, &value);
	require((r > 0) == (value.line > 0) && (r >= 0 || (*value.file && *value.text)));
	return 0;
}
