/* SPDX-License-Identifier: BSD-3-Clause */

/* Inside a store: its state, and how a caller runs something on blobstore's thread and waits. */

#ifndef SODE_VOLUME_CALL_H
#define SODE_VOLUME_CALL_H

#include "spdk/thread.h"

#include "volume/bs_dev.h"
#include "volume/store.h"

/* A metadata page lists more extents than this, even beside the longest name. */
#define SODE_EXTENTS_PER_PAGE 256

/* Belongs to the caller, who lends it to blobstore's thread for the length of a call. */
struct sode_store {
	struct sode_layout layout;
	struct sode_bs_dev dev;
	struct spdk_blob_store *bs;
	struct spdk_io_channel *channel;
	uint64_t blobs;
};

/* The first member of a struct that holds the call's arguments and results. */
struct sode_call {
	struct sode_store *store;
	int status;
	atomic_bool done;
};

/*
 * Runs `start` on blobstore's thread, and serves its I/O until it finishes the call. Returns the
 * error of a failed read, or else the call's status. `action` names the call in a message.
 */
int sode_call_run(struct sode_call *call, spdk_msg_fn start, const char *action);

/* Ends a call, as a blobstore completion. Blobstore's thread must not touch it afterwards. */
void sode_call_finish(void *call, int status);

#endif
