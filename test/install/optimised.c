/* SPDX-License-Identifier: BSD-3-Clause */

/* optimised TARGET PROG.o FILE: prints a scan's first words, once each side has optimised it. */

#include <err.h>
#include <inttypes.h>
#include <sode/scan.h>
#include <stdio.h>
#include <unistd.h>

#define TRIES 6000
#define PAUSE_US 10000

static void
scan_optimised(struct sode_scan *scan, const char *placement)
{
	int64_t words[3];

	scan->placement = placement;
	scan->output = words;
	scan->output_size = scan->capacity = sizeof(words);
	for (int i = 0; i < TRIES; i++) {
		if (sode_scan(scan) != 0) {
			errx(1, "%s", sode_last_error());
		}
		if (scan->optimised_chunks == scan->chunks) {
			printf("%" PRIu64 " on the device: %" PRId64 " %" PRId64 " %" PRId64 "\n",
			       scan->device_chunks, words[0], words[1], words[2]);
			return;
		}
		usleep(PAUSE_US);
	}
	errx(1, "the %s never optimised it", placement);
}

int
main(int argc, char **argv)
{
	struct sode_scan scan = {.size = sizeof(scan)};
	struct sode_conn *conn;
	struct sode_volume *volume;

	if (argc != 4 || sode_connect(argv[1], NULL, &conn) != 0 ||
	    sode_load_lambda(conn, argv[2], &scan.program) != 0 ||
	    sode_program_optimise(scan.program) != 0 || sode_mount(conn, NULL, &volume) != 0 ||
	    sode_open(volume, argv[3], 0, &scan.file) != 0) {
		errx(1, "%s", sode_last_error());
	}
	scan.length = sode_file_size(scan.file);
	scan_optimised(&scan, "host");
	scan_optimised(&scan, "device");

	sode_close(scan.file);
	sode_unmount(volume);
	sode_program_free(scan.program);
	sode_disconnect(conn);
	return 0;
}
