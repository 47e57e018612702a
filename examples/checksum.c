/* SPDX-License-Identifier: BSD-3-Clause */

/* Registers a helper, and prints the CRC-32 of a file in a volume with a chain that calls it. */

#include "checksum.h"

#include <err.h>
#include <sode/sode.h>
#include <stdio.h>

static void
check(int rc)
{
	if (rc < 0) {
		errx(1, "%s", sode_last_error());
	}
}

int
main(int argc, char **argv)
{
	struct sode_mount_opts reader = {.size = sizeof(reader), .flags = SODE_MOUNT_READ_ONLY};
	struct sode_conn *conn;
	struct sode_volume *volume;
	struct sode_file *file;
	struct checksum sum = {0};
	struct sode_request request = {
		.size = sizeof(request),
		.files = &file,
		.input = &sum,
		.input_len = sizeof(sum),
		.result = &sum,
		.result_len = sizeof(sum),
	};

	if (argc != 4) {
		errx(2, "usage: checksum TARGET checksum.o FILE");
	}
	check(crc32_register()); /* Before the program is loaded. */
	check(sode_connect(argv[1], NULL, &conn));
	check(sode_program_load_file(conn, argv[2], NULL, &request.program));
	check(sode_mount(conn, &reader, &volume));
	check(sode_open(volume, argv[3], 0, &file));

	sum.end = sode_file_size(file);
	request.length = sum.end < CHECKSUM_CHUNK ? sum.end : CHECKSUM_CHUNK;
	if (sum.end > 0) {
		check(sode_run(&request));
	}
	printf("crc32: %08x, hops: %u, on the device: %u\n", sum.crc, request.hops,
	       request.device_hops);

	sode_close(file);
	check(sode_unmount(volume));
	sode_program_free(request.program);
	sode_disconnect(conn);
	return 0;
}
