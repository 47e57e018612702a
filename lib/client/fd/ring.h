/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A queue's way to descriptors, as its link is to the target: reads on an io_uring. Where the
 * kernel or a sandbox refuses one, each read is a pread(2) that waits.
 */

#ifndef SODE_CLIENT_FD_RING_H
#define SODE_CLIENT_FD_RING_H

#include <errno.h>

#include "client/link.h"

struct sode_ring_state;

/* Belongs to one thread at a time. All zeros is a ring that has yet to be used. */
struct sode_ring {
	struct sode_ring_state *state;
	/* The transfers that have started, and whose `done` has not been called. */
	uint32_t active;
	/* How many have ever ended. */
	uint64_t ended;
};

/* Readies it, if it is not. Returns 0, or -ENOMEM with the message set. */
int sode_ring_open(struct sode_ring *ring);

/* Waits for the reads in flight, and ends every transfer. */
void sode_ring_close(struct sode_ring *ring);

/*
 * Prepares a transfer that reads descriptors into `data`, back to back. `files` has one for each of
 * the cursor's maps. Its status will be 0 or a negative errno: -ENODATA if a file was too short.
 */
void sode_ring_prepare(struct sode_transfer *transfer, const struct sode_cursor *cursor,
		       struct sode_file *const *files, void *data);

/*
 * Does a prepared transfer's reads for as long as the page cache has their data, and returns
 * whether that was all of them. The kernel may start to fetch the first that it lacks.
 */
bool sode_ring_try_cache(struct sode_transfer *transfer);

/* Has the kernel fetch the transfer's next read into the page cache, unless that is O_DIRECT's. */
void sode_ring_warm(const struct sode_transfer *transfer);

/* Starts what is left of it. `done`, which may be NULL, runs inside a later sode_ring_poll(). */
void sode_ring_start(struct sode_ring *ring, struct sode_transfer *transfer);

/* The transfer no longer touches its files, which may be closed. It still ends as any other. */
static inline void
sode_ring_cancel(struct sode_transfer *transfer)
{
	transfer->status = -ECANCELED;
}

/* The file that a transfer has failed on. */
static inline struct sode_file *
sode_ring_culprit(const struct sode_transfer *transfer)
{
	return transfer->files[transfer->dword0];
}

int sode_ring_poll_active(struct sode_ring *ring);

/* Returns how many transfers ended. */
static inline int
sode_ring_poll(struct sode_ring *ring)
{
	return ring->active > 0 ? sode_ring_poll_active(ring) : 0;
}

#endif
