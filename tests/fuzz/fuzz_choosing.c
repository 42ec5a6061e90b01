/* libFuzzer target: any text as SSH_CONNECTION, a list of jobs, a host's name and /proc/devices. */
#include "fuzz.h"
#include "login/peers.h"
#include "slurm/query.h"
#include "systemd/slice.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(free_text) char *text = fuzz_text(data, size), *devices = fuzz_text(data, size);
	CLEANUP(listings_free) struct listings jobs = {0};
	CLEANUP(strings_free) struct strings names = {0};
	struct connection connection, again;
	char printed[CONNECTION_TEXT_SIZE];

	if (connection_parse(text, &connection) == 0)
		require(connection_parse(connection_format(&connection, printed), &again) == 0 &&
			text_equal(connection.client.text, again.client.text) &&
			connection.server.port == again.server.port);
	(void)peer_is_named("gpu7", text);
	(void)peer_is_named(text, "ib-gpu7.example");
	(void)query_parse_listings(text, &jobs);
	(void)slice_allowed_devices(devices, &(struct rules){0}, &names);
	FOR_EACH(name, &names)
		require(!strpbrk(*name, "*?["));
	return 0;
}
