#include "login/peers.h"

#include <ctype.h>
#include <netdb.h>
#include <string.h>

#include "base/cleanup.h"
#include "login/lifetime.h"

#define STRANGERS_MAX 64

static void free_addresses(struct addrinfo **addresses)
{
	if (*addresses)
		freeaddrinfo(*addresses);
}

bool peer_is_named(const char *peer, const char *host)
{
	const size_t label = strcspn(host, "."), length = strcspn(peer, ".");

	if (length == 0 || length > label || isdigit((unsigned char)*peer))
		return false;
	/* "gpu7-1" is another node than "gpu7": an interface's name begins with a letter. */
	if (strncasecmp(host, peer, length) == 0)
		return length == label || (host[length] == '-' && isalpha((unsigned char)host[length + 1]));
	return length < label && host[label - length - 1] == '-' &&
	       strncasecmp(host + label - length, peer, length) == 0;
}

static bool resolves_to(const char *peer, const char *address)
{
	CLEANUP(free_addresses) struct addrinfo *found = NULL;
	char text[NI_MAXHOST];

	if (getaddrinfo(peer, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
		return false;
	for (const struct addrinfo *one = found; one; one = one->ai_next)
		if (getnameinfo(one->ai_addr, one->ai_addrlen, text, sizeof(text), NULL, 0, NI_NUMERICHOST) == 0 &&
		    text_equal(text, address))
			return true;
	return false;
}

static bool is_among(const struct strings *peers, const char *address)
{
	CLEANUP(free_addresses) struct addrinfo *source = NULL;
	char host[NI_MAXHOST];

	if (peers->count == 0 || strings_contain(peers, address))
		return peers->count > 0;
	/* One look-up of the source serves for any number of nodes. Only if it has no name is each node looked up. */
	bool has_name = getaddrinfo(address, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &source) == 0 &&
			getnameinfo(source->ai_addr, source->ai_addrlen, host, sizeof(host), NULL, 0, NI_NAMEREQD) == 0;
	FOR_EACH(peer, peers)
		if (has_name ? peer_is_named(*peer, host) : resolves_to(*peer, address))
			return true;
	return false;
}

/* Only saves later logins the work, so a failure does not matter. */
static void remember(const struct scheduler *scheduler, const struct job *job, const struct strings *peers,
		     const char *stranger, struct deadline deadline)
{
	CLEANUP(record_free) struct record record = {0};
	struct error unused;

	CLEANUP(close_fd) int lock = record_lock(job->id, deadline, &unused);
	if (lock < 0)
		return;
	if (record_read(job->id, &record) < 0 || !record_is_for(&record, job)) {
		lifetime_supersede(&record);
		record.job = *job;
	}
	FOR_EACH(peer, peers)
		if (!record.knows_peers && strings_add(&record.peers, *peer) < 0)
			return;
	record.knows_peers = true;
	if (stranger && record.strangers.count < STRANGERS_MAX && !strings_contain(&record.strangers, stranger))
		(void)strings_add(&record.strangers, stranger);
	(void)lifetime_save(&record, scheduler, &unused);
}

int peers_include(const struct scheduler *scheduler, const struct job *job, const char *address,
		  struct deadline deadline, struct error *error)
{
	CLEANUP(record_free) struct record record = {0};

	(void)record_read_for(job, &record);
	if (!record.knows_peers) {
		int r = scheduler_job_peers(scheduler, job, deadline, &record.peers, error);

		if (r < 0)
			return r;
		remember(scheduler, job, &record.peers, NULL, deadline);
	}
	if (is_among(&record.peers, address))
		return 1;
	if (record.peers.count > 0)
		remember(scheduler, job, &record.peers, address, deadline);
	return 0;
}
