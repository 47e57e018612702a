/* SPDX-License-Identifier: BSD-3-Clause */

/* Counts the lines of a file in a volume with one scan, and adds up the chunks' counts. */

#include <err.h>
#include <inttypes.h>
#include <sode/scan.h>
#include <stdio.h>
#include <string.h>

static int
add(const void *output, size_t len, void *total)
{
	uint64_t count;

	memcpy(&count, output, sizeof(count));
	*(uint64_t *)total += count;
	return 0;
}

int
main(int argc, char **argv)
{
	struct sode_mount_opts reader = {.size = sizeof(reader), .flags = SODE_MOUNT_READ_ONLY};
	struct sode_conn *conn;
	struct sode_volume *volume;
	uint64_t lines = 0;
	struct sode_scan scan = {
		.size = sizeof(scan),
		.params = "\n",
		.params_len = 1,
		.capacity = sizeof(lines),
		.consume = add,
		.consume_arg = &lines,
	};

	if (argc != 4) {
		errx(2, "usage: count_byte TARGET count_byte.o FILE");
	}
	if (sode_connect(argv[1], NULL, &conn) != 0 ||
	    sode_load_lambda(conn, argv[2], &scan.program) != 0 ||
	    sode_mount(conn, &reader, &volume) != 0 ||
	    sode_open(volume, argv[3], 0, &scan.file) != 0) {
		errx(1, "%s", sode_last_error());
	}

	scan.length = sode_file_size(scan.file);
	if (sode_scan(&scan) != 0) {
		errx(1, "%s", sode_last_error());
	}
	printf("lines: %" PRIu64 ", chunks: %" PRIu64 ", on the device: %" PRIu64 "\n", lines,
	       scan.chunks, scan.device_chunks);

	sode_close(scan.file);
	sode_unmount(volume);
	sode_program_free(scan.program);
	sode_disconnect(conn);
	return 0;
}
