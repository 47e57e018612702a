/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Writing a whole file, with progress. The bytes go under a temporary name, which replaces the real
 * one only once all of them are durable, so a failure or a signal leaves the old file as it was.
 */

#ifndef SODE_APP_COPY_H
#define SODE_APP_COPY_H

#include <stdbool.h>

#include "sode/sode.h"

struct cli_sink;

struct cli_source {
	/* Called in order. Returns the bytes read, 0 at the end, or -1 having reported an error. */
	ssize_t (*read)(const struct cli_source *source, void *buf, size_t len, uint64_t offset);
	void *arg;
	/* The expected size, or 0 if it is not known. */
	uint64_t size;
	/* In place of `read`, for a source that sets the pace. Returns the exit status. */
	int (*pour)(const struct cli_source *source, const struct cli_sink *sink);
};

struct cli_local_file {
	const char *path;
	int fd;
};

/* The `read` of a source whose `arg` is a struct cli_local_file. It reads on from where `fd` is. */
ssize_t cli_read_local(const struct cli_source *source, void *buf, size_t len, uint64_t offset);

/* A pipe, a device or "-", which is standard output, is written directly. */
int cli_copy_to_local(const struct cli_source *source, const char *path, bool replace);

int cli_copy_to_volume(const struct cli_source *source, struct sode_volume *volume,
		       const char *name, bool replace);

int cli_copy_from_file(struct sode_file *file, const char *path);
int cli_copy_from_volume(struct sode_volume *volume, const char *name, const char *path);

#endif
