/* SPDX-License-Identifier: BSD-3-Clause */

/* Looks addresses up in a trie on a volume, with one chain for each. */

#include <arpa/inet.h>
#include <err.h>
#include <sode/sode.h>
#include <stdio.h>

#include "trie.h"

static void
check(int rc)
{
	if (rc < 0) {
		errx(1, "%s", sode_last_error());
	}
}

static void
look_up(struct sode_program *program, struct sode_file *file, const char *address)
{
	struct trie_query query = {};
	struct sode_request request = {
		.size = sizeof(request),
		.program = program,
		.files = &file,
		.length = sizeof(struct trie_node),
		.input = query.address,
		.input_len = sizeof(query.address),
		.result = &query,
		.result_len = sizeof(query),
	};

	if (inet_pton(AF_INET, address, query.address) != 1) {
		errx(2, "'%s' is not an IPv4 address", address);
	}
	check(sode_run(&request));
	printf("%s: gateway %u, after %u hops\n", address, query.gateway, request.hops);
}

int
main(int argc, char **argv)
{
	struct sode_mount_opts opts = {.size = sizeof(opts), .flags = SODE_MOUNT_READ_ONLY};
	struct sode_program *program;
	struct sode_volume *volume;
	struct sode_conn *conn;
	struct sode_file *file;

	if (argc < 5) {
		errx(2, "usage: route TARGET trie_get.o FILE ADDRESS...");
	}
	check(sode_connect(argv[1], NULL, &conn));
	check(sode_program_load_file(conn, argv[2], NULL, &program));
	check(sode_mount(conn, &opts, &volume));
	check(sode_open(volume, argv[3], 0, &file));

	for (int i = 4; i < argc; i++) {
		look_up(program, file, argv[i]);
	}

	sode_close(file);
	check(sode_unmount(volume));
	sode_program_free(program);
	sode_disconnect(conn);
	return 0;
}
