/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * several TARGET HOSTNQN DHCHAP_KEY DHCHAP_CTRLR_KEY TLS_PSK
 *
 * Connects three times as one host, says so, and waits for a line. Then it reads on each
 * connection and closes it, which must leave the others working.
 */

#include <stdio.h>

#include "sode/sode.h"

#define COUNT 3

static int
read_block(struct sode_conn *conn)
{
	struct sode_file *file = NULL;
	char block[512];
	ssize_t rc = sode_open_raw(conn, 0, sizeof(block), &file);

	rc = rc != 0 ? rc : sode_pread(file, block, sizeof(block), 0);
	sode_close(file);
	return rc != sizeof(block);
}

int
main(int argc, char **argv)
{
	struct sode_connect_opts opts = {
		.size = sizeof(opts),
		.hostnqn = argv[2],
		.dhchap_key = argv[3],
		.dhchap_ctrlr_key = argv[4],
		.tls_psk = argv[5],
	};
	struct sode_conn *conns[COUNT] = {};
	int rc = 0;

	for (int i = 0; i < COUNT && rc == 0; i++) {
		rc = sode_connect(argv[1], &opts, &conns[i]);
	}
	puts(rc == 0 ? "connected" : sode_last_error());
	fflush(stdout);
	getchar();
	for (int i = 0; i < COUNT; i++) {
		rc = rc != 0 ? rc : read_block(conns[i]);
		sode_disconnect(conns[i]);
	}
	puts(rc == 0 ? "read" : sode_last_error());
	return rc != 0;
}
