/* SPDX-License-Identifier: BSD-3-Clause */

/* What lets a client prove that the namespace is the disk under its file system. */

#ifndef SODE_BDEV_DISK_H
#define SODE_BDEV_DISK_H

#include "resubmit/disk_wire.h"
#include "sode_bdev/base.h"

#define SODE_DISK_WATCHES 61

struct sode_io;

/* Shared by all threads. A block that is newly watched ends the watch that had its place. */
struct sode_disk {
	struct sode_wire_disk identity;
	struct sode_disk_watch {
		/* One more than its number, so that at first none is watched. */
		_Atomic uint64_t block;
		atomic_uint reads;
	} watches[SODE_DISK_WATCHES];
};

/* `disk` starts as zeros, and the base is open. */
void sode_disk_init(struct sode_disk *disk, const struct sode_base *base);

/* Serves SODE_OP_DISK. */
void sode_disk_command(struct sode_io *io);

/* For each of NVMe's own reads, with its first block. */
static inline void
sode_disk_note_read(struct sode_disk *disk, uint64_t block)
{
	struct sode_disk_watch *watch = &disk->watches[block % SODE_DISK_WATCHES];

	if (atomic_load_explicit(&watch->block, memory_order_relaxed) == block + 1) {
		watch->reads++;
	}
}

#endif
