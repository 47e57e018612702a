/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Blobstore's device. It does no I/O on blobstore's thread: it queues each operation for the caller
 * that is waiting for blobstore, who performs it in sode_bs_dev_serve().
 *
 * Blobstore never flushes, but it does wait for a write before it starts what depends on it, such
 * as the next write or the reuse of a cluster. So a write completes here only once it is flushed.
 *
 * Blobstore also loses the error of a failed write, and carries on. So the first such error stops
 * the device: later writes are dropped, which leaves the disk as a crash at that point would.
 */

#ifndef SODE_VOLUME_BS_DEV_H
#define SODE_VOLUME_BS_DEV_H

#include "spdk/blob.h"
#include "spdk/queue.h"

#include "util/error.h"
#include "volume/layout.h"

struct sode_bs_dev {
	struct spdk_bs_dev base;
	struct sode_disk *disk;
	const struct sode_layout *layout;

	/* Blobstore's thread: when set, a read only stores its disk address here. */
	uint64_t *located;
	/*
	 * Blobstore's thread: while it loads, a copy of the pages between the super block and the
	 * metadata. After a failed read of its last bitmap, it would neither load nor free itself.
	 */
	const uint8_t *bitmaps;

	/* The waiting caller. Writes are dropped until `writable` is set. */
	bool writable;
	/* The first failed read. Reads keep failing until the caller clears it. */
	int read_error;
	/* How often metadata pages, as against the super block and bitmaps, were written. */
	uint64_t md_writes;
	/* If not NULL, the pages that are read ahead. Only for while writes are dropped. */
	struct sode_bs_window *window;

	/* Any thread. The lock guards `queue` and the setting of `failure`. */
	pthread_mutex_t lock;
	STAILQ_HEAD(sode_bs_ops, sode_bs_op) queue;
	atomic_int failure;
	char failure_text[SODE_ERROR_MAX];
	/* Blobstore has let go of the device. */
	atomic_bool destroyed;
};

void sode_bs_dev_init(struct sode_bs_dev *dev, struct sode_disk *disk,
		      const struct sode_layout *layout);
void sode_bs_dev_fini(struct sode_bs_dev *dev);

/* Reads ahead, if there is memory for it. The metadata pages from `blank_from` need no I/O. */
void sode_bs_dev_read_ahead(struct sode_bs_dev *dev, uint32_t blank_from);
void sode_bs_dev_end_read_ahead(struct sode_bs_dev *dev);

/* Performs the queued operations, and returns whether there were any. */
bool sode_bs_dev_serve(struct sode_bs_dev *dev);

/* Stops the device for good, with the thread's message as the cause. Returns `rc`. */
int sode_bs_dev_stop(struct sode_bs_dev *dev, int rc);

/* 0, or the error that stopped the device. */
int sode_bs_dev_check(struct sode_bs_dev *dev);

#endif
