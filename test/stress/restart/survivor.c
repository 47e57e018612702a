/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * survivor TARGET PROGRAM SEED: keeps a blank namespace under load while a test takes the target
 * away. It reads one command a line, and answers "0 TEXT".
 */

#include "load.h"

#include "client/conn.h"

#define MAX_FD 1024

static bool
is_socket(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

/* This process has sockets only to its target. It cuts one of them, or all. */
static void
cut_sockets(uint64_t *seed)
{
	int sockets[MAX_FD], count = 0;

	for (int fd = STDERR_FILENO + 1; fd < MAX_FD; fd++) {
		struct sockaddr_storage peer;
		socklen_t len = sizeof(peer);

		/* A pair of DPDK's would have no name. */
		if (is_socket(fd) && getpeername(fd, (struct sockaddr *)&peer, &len) == 0 &&
		    len > sizeof(sa_family_t)) {
			sockets[count++] = fd;
		}
	}
	if (count > 0 && random_below(seed, 2) == 0) {
		sockets[0] = sockets[random_below(seed, count)];
		count = 1;
	}
	while (count > 0) {
		shutdown(sockets[--count], SHUT_RDWR);
	}
}

/* Nothing can come between the two ends of vfio-user. Only a client that gives up cuts it. */
static void
cut(struct sode_conn *conn, uint64_t *seed)
{
	struct sode_session *session;

	if (conn->trid.trtype == SPDK_NVME_TRANSPORT_TCP) {
		cut_sockets(seed);
	} else if ((session = sode_conn_get_session(conn)) != NULL) {
		sode_conn_interrupt(conn, session);
		sode_session_put(session);
	}
}

static uint64_t
count_reconnects(struct sode_conn *conn)
{
	struct sode_conn_info info = {.size = sizeof(info)};

	MUST(sode_conn_get_info(conn, &info));
	return info.reconnects;
}

/* The socket that is chosen may belong to a queue pair that nobody is using. */
static void
cut_until_noticed(struct sode_conn *conn, uint64_t *seed)
{
	uint64_t before = count_reconnects(conn);

	for (int waited_ms = 0; count_reconnects(conn) == before; waited_ms++) {
		/* A later cut may well land in the reconnect or the replay. */
		if (waited_ms == 0 || random_below(seed, 300) == 0) {
			cut(conn, seed);
		}
		usleep(1000);
	}
}

static void
finish(struct sode_conn *conn, struct sode_volume *volume, struct walk_world *world)
{
	struct load_counts counts;

	load_stop(&counts);
	sode_close(world->files[0]);
	MUST(sode_unmount(volume));
	MUST(sode_mount(conn, NULL, &volume));
	load_verify(volume);
	MUST(sode_unmount(volume));
	printf("0 %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
	       count_reconnects(conn), counts.changes, counts.chains, counts.expired,
	       counts.worst_lateness_us);
}

int
main(int argc, char **argv)
{
	struct sode_connect_opts patient = {.size = sizeof(patient), .reconnect_ms = 600000};
	struct sode_format_opts small = {.size = sizeof(small), .cluster_size = 16384};
	uint64_t seed = strtoull(argv[3], NULL, 10);
	struct walk_world world = {.file_count = 1, .bytes = {random_bytes(seed, WALK_FILE_SIZE)}};
	struct sode_volume *volume;
	struct sode_conn *conn;
	char line[32];

	MUST(sode_connect(argv[1], &patient, &conn));
	MUST(sode_format(conn, &small));
	MUST(sode_mount(conn, NULL, &volume));
	MUST(sode_open(volume, "walk", SODE_OPEN_CREATE, world.files));
	MUST(sode_pwrite(world.files[0], world.bytes[0], WALK_FILE_SIZE, 0));
	MUST(sode_program_load_file(conn, argv[2], NULL, &world.program));
	load_start(conn, volume, &world, seed);

	while (fgets(line, sizeof(line), stdin) != NULL && strcmp(line, "finish\n") != 0) {
		if (strcmp(line, "cut\n") == 0) {
			cut_until_noticed(conn, &seed);
		} else if (strcmp(line, "expire\n") == 0) {
			load_await_expiry();
		} else {
			load_await_progress();
		}
		printf("0 %" PRIu64 "\n", count_reconnects(conn));
		fflush(stdout);
	}
	finish(conn, volume, &world);
	sode_program_free(world.program);
	sode_disconnect(conn);
	free(world.bytes[0]);
	return 0;
}
