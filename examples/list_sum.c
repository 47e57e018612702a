/* SPDX-License-Identifier: BSD-3-Clause */

/* Writes a linked list to a formatted volume, then adds it up with one chain. */

#include <err.h>
#include <inttypes.h>
#include <sode/sode.h>
#include <stdio.h>

#define NODES 100

static void
check(ssize_t rc)
{
	if (rc < 0) {
		errx(1, "%s", sode_last_error());
	}
}

int
main(int argc, char **argv)
{
	struct sode_conn *conn;
	struct sode_volume *volume;
	struct sode_file *file;
	uint64_t sum, list[NODES][2];
	struct sode_request request = {
		.size = sizeof(request),
		.files = &file,
		.length = sizeof(list[0]),
		.result = &sum,
		.result_len = sizeof(sum),
	};

	if (argc != 3) {
		errx(2, "usage: list_sum TARGET list_sum.o");
	}
	/* A node is the next one's offset and a value. Steps of 37 visit all 100, ending at 0. */
	for (int i = 0; i < NODES; i++) {
		list[i][0] = (i + 37) % NODES * sizeof(list[0]);
		list[i][1] = i + 1;
	}

	check(sode_connect(argv[1], NULL, &conn));
	check(sode_program_load_file(conn, argv[2], NULL, &request.program));
	check(sode_mount(conn, NULL, &volume));
	check(sode_open(volume, "list_sum.tmp", SODE_OPEN_CREATE | SODE_OPEN_EXCLUSIVE, &file));
	check(sode_delete(volume, "list_sum.tmp")); /* It lasts until it is closed. */
	check(sode_pwrite(file, list, sizeof(list), 0));

	check(sode_run(&request));
	printf("sum: %" PRIu64 ", hops: %u, round trips: %u\n", sum, request.hops,
	       request.round_trips);

	sode_close(file);
	check(sode_unmount(volume));
	sode_program_free(request.program);
	sode_disconnect(conn);
	return 0;
}
