/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A read-only bdev over a local file of any length, padded with zeros to at least one whole block.
 * SPDK's aio and uring bdevs open their files for writing, and refuse a partial last block.
 */

#ifndef SODE_FILE_BDEV_BDEV_FILE_H
#define SODE_FILE_BDEV_BDEV_FILE_H

#include "spdk/bdev_module.h"

/*
 * `filename` is a regular file or a block device, whose length is taken now. With `direct` it
 * must be a block device, and is read with O_DIRECT in its own block size. Call this on the
 * application thread. Returns 0, or a negative errno with the message set.
 */
int sode_file_bdev_create(const char *name, const char *filename, bool direct);

/* `done` runs if, and only if, this returns 0. Returns -ENODEV if no file bdev has that name. */
int sode_file_bdev_delete(const char *name, spdk_bdev_unregister_cb done, void *arg);

#endif
