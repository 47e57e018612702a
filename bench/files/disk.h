/* SPDX-License-Identifier: BSD-3-Clause */

/* An empty directory on a block device: ext4 on a loop device over RAM, or the user's. */

#ifndef SODE_BENCH_FILES_DISK_H
#define SODE_BENCH_FILES_DISK_H

#include <limits.h>

#include "bench/files/janitor.h"
#include "bench/options.h"

struct bench_disk {
	char dir[PATH_MAX / 2];
	const char *device;

	char loop_path[32];
	struct bench_janitor janitor;
};

/* With room for files of `bytes` in all. Remove it even if this fails. */
int bench_disk_make(struct bench_disk *disk, const struct bench_options *options, uint64_t bytes);

/* Returns `rc` if that is a failure. If this process dies first, the same happens then. */
int bench_disk_remove(struct bench_disk *disk, int rc);

/* As `chattr` does. Returns 0, or -1 with errno set. Such a file is removed with the rest. */
int bench_disk_set_immutable(int fd, bool immutable);

#endif
