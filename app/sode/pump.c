/* SPDX-License-Identifier: BSD-3-Clause */

#include "pump.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "process.h"
#include "util/monotonic.h"

#define CHUNK_SIZE (1U << 20)
#define PROGRESS_INTERVAL_NS 1000000000ULL

static void
show_progress(const char *name, uint64_t done, uint64_t size, bool last)
{
	fprintf(stderr, "%s: %.1f MiB", name, (double)done / (1 << 20));
	if (size != 0) {
		fprintf(stderr, " (%.0f%%)", 100.0 * done / size);
	}
	fputc(last || !isatty(STDERR_FILENO) ? '\n' : '\r', stderr);
	fflush(stderr);
}

static int
read_and_write(const struct cli_source *source, const struct cli_sink *sink)
{
	static char chunk[CHUNK_SIZE];
	uint64_t shown_at = sode_monotonic_ns(), done = 0;
	bool shown = false;
	ssize_t len;

	while (!cli_interrupted() &&
	       (len = source->read(source, chunk, sizeof(chunk), done)) != 0) {
		if (len < 0 || sink->write(sink, chunk, len, done) != 0) {
			return CLI_FAILURE;
		}
		done += len;
		if (sode_monotonic_ns() - shown_at >= PROGRESS_INTERVAL_NS) {
			show_progress(sink->name, done, source->size, false);
			shown_at = sode_monotonic_ns();
			shown = true;
		}
	}
	if (shown) {
		show_progress(sink->name, done, source->size, true);
	}
	return 0;
}

int
cli_pump(const struct cli_source *source, const struct cli_sink *sink)
{
	int status = source->pour ? source->pour(source, sink) : read_and_write(source, sink);

	return cli_interrupted() ? CLI_FAILURE : status;
}

int
cli_fail_exists(const char *name)
{
	return cli_fail("%s: already exists; --force replaces it", name);
}

int
cli_check_space(const char *name, uint64_t size, uint64_t available)
{
	if (size > available) {
		return cli_fail("%s: no space: it needs %" PRIu64 " bytes, and %" PRIu64
				" are free",
				name, size, available);
	}
	return 0;
}
