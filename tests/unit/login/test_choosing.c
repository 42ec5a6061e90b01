/* Connections, tickets, nodes' names and jobs' names. */
#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "image.h"
#include "login/peers.h"
#include "login/ticket.h"
#include "naming.h"
#include "slurm/query.h"

static struct error error;

TEST(test_connection_is_read_as_sshd_writes_it)
{
	const char *const bad[] = {"",
				   "10.0.0.1 5 10.0.0.2",
				   "10.0.0.1 5 10.0.0.2 22 more",
				   "10.0.0.1 65536 10.0.0.2 22",
				   "10.0.0.1 5 ::1 22",
				   "UNKNOWN 65535 UNKNOWN 65535"};
	char text[CONNECTION_TEXT_SIZE];
	struct connection connection;

	assert_ok(connection_parse("10.0.0.1 50000 10.0.0.2 22", &connection));
	assert_string_equal(connection_format(&connection, text), "10.0.0.1 50000 10.0.0.2 22");
	assert_ok(connection_parse("FE80:0::7%ib0 1 fe80::1%ib0 22", &connection));
	assert_string_equal(connection_format(&connection, text), "fe80::7 1 fe80::1 22");
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_int_equal(connection_parse(bad[i], &connection), -EINVAL);
}

TEST(test_clients_socket_is_found_only_if_it_is_here)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	CLEANUP(close_fd) int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);
	struct connection connection;
	struct stat status = {0};
	uint64_t inode = 0;

	assert_ok(bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1) ||
		  getsockname(listener, (struct sockaddr *)&address, &size) ||
		  connect(client, (struct sockaddr *)&address, size) || fstat(client, &status));
	assert_ok(connection_of_socket(client, &connection));
	assert_ok(connection_find_socket(&connection, true, &inode));
	assert_int_equal(inode, status.st_ino);
	assert_true(process_holds_socket(getpid(), inode, deadline_in(60000)));
	assert_false(process_holds_socket(getppid(), inode, deadline_in(60000)));

	/* The kernel answers with the listener for a connection that it does not have. */
	connection.client.port ^= 1;
	assert_int_equal(connection_find_socket(&connection, false, &inode), -ENOENT);
	assert_int_equal(connection_find_socket(&connection, true, &inode), -ENOENT);
}

TEST(test_ticket_is_for_one_user_job_and_connection)
{
	struct job job = {.uid = getuid()}, other;
	struct connection connection, next;

	(void)TEXT_FORMAT(job.id, "%d", getpid());
	assert_ok(connection_parse("192.0.2.9 50000 192.0.2.1 22", &connection));
	assert_ok(connection_parse("192.0.2.9 50001 192.0.2.1 22", &next));
	int listener = ticket_offer(job.id, &connection);
	assert_true(ticket_exists(job.id, job.uid, &connection, false));
	assert_false(ticket_was_used(listener));
	assert_true(ticket_exists(job.id, job.uid, &connection, true));
	assert_int_equal(ticket_was_used(listener), getuid() == 0);

	assert_false(ticket_exists(job.id, job.uid, &next, true));
	other = job;
	other.uid++;
	assert_false(ticket_exists(other.id, other.uid, &connection, true));
	other = job;
	other.id[0] = 'x';
	assert_false(ticket_exists(other.id, other.uid, &connection, true));
	close(listener);
	assert_false(ticket_exists(job.id, job.uid, &connection, true));
}

TEST(test_node_is_known_by_the_names_of_its_interfaces)
{
	const char *const same[] = {"gpu7", "GPU7.cluster.example", "gpu7-ib0", "ib-gpu7.example", "gpu7.ib"};
	const char *const others[] = {"gpu70", "gpu7-1", "bigpu7", "gpu", "login.gpu7", ""};

	for (size_t i = 0; i < LENGTH(same); i++)
		assert_true(peer_is_named("gpu7", same[i]) && peer_is_named("gpu7.example", same[i]));
	for (size_t i = 0; i < LENGTH(others); i++)
		assert_false(peer_is_named("gpu7", others[i]));
	assert_false(peer_is_named("10.0.0.7", "ip-10-0-0-10"));
}

static const char *named(const char *word)
{
	CLEANUP(listings_free) struct listings jobs = {0};
	const struct listing *job;

	assert_ok(query_parse_listings(keep("slurm-query: a remark of libslurm\n"
					    "job 10  pending 0  dev\n"
					    "job 11  running 99 gpu1 dev\n"
					    "job 12 12_3 running 0 gpu2 11\n"
					    "job 13  running 0 gpu2 twin\n"
					    "job 14  running 0 gpu2 twin\n"
					    "job 15  suspended 0 gpu2 caf\\xc3\\xa9 2\n"
					    "job 16  running 0 gpu2 \n"),
				       &jobs));
	return keep(naming_find(&jobs, word, &job, &error) == 0 ? job->id : error.text);
}

TEST(test_job_is_found_by_id_then_by_name)
{
	assert_string_equal(named("11"), "11");
	assert_string_equal(named("12_3"), "12");
	assert_string_equal(named("dev"), "11");
	assert_string_equal(named("caf\xc3\xa9 2"), "15");
	assert_string_equal(named("twin"), "several of your jobs are named \"twin\". Give the id of one:\n"
					   "  13  twin\n  14  twin");
	assert_contains(named(""), "is none of your jobs");
	assert_contains(named("\033[2J"), "\"\\x1b[2J\" is none of your jobs");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_IMAGE(test_connection_is_read_as_sshd_writes_it),
		IN_IMAGE(test_clients_socket_is_found_only_if_it_is_here),
		IN_IMAGE(test_ticket_is_for_one_user_job_and_connection),
		IN_IMAGE(test_node_is_known_by_the_names_of_its_interfaces),
		IN_IMAGE(test_job_is_found_by_id_then_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
