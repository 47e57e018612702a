/* SPDX-License-Identifier: BSD-3-Clause */

/* The lease on the namespace's volume: one writer, or any number of readers. */

#ifndef SODE_BDEV_LEASE_H
#define SODE_BDEV_LEASE_H

#include <stdatomic.h>

#include "spdk/queue.h"
#include "spdk/stdinc.h"

struct sode_io;
struct sode_lease_holder;

/* Shared by all channels. The I/O path uses only the atomic fields; `lock` guards the others. */
struct sode_lease {
	/* 0 until the first mount, so a target that has restarted refuses every older epoch. */
	_Atomic uint64_t epoch;
	/* The mount that may write, or 0. Time alone does not clear it; the next mount does. */
	_Atomic uint64_t writer;
	atomic_uint writes_in_flight;

	uint32_t duration_ms;
	pthread_mutex_t lock;
	LIST_HEAD(, sode_lease_holder) holders;
	/* Whether any mount has been granted or resumed since the target started. */
	bool has_granted;
	/* The writer, also while it is resuming. 0 once it has left or been displaced. */
	uint64_t heir;
	/* Set while one mount is being granted. It then has what follows to itself. */
	bool granting;
	struct iovec record;
	uint32_t resumptions;
	/* The last write of the record has not succeeded. */
	bool unrecorded;
};

/* Call sode_lease_fini() even if this fails. */
int sode_lease_init(struct sode_lease *lease, uint32_t duration_ms);
void sode_lease_fini(struct sode_lease *lease);

/* Runs SODE_OP_LEASE. */
void sode_lease_command(struct sode_io *io);

static inline bool
sode_lease_is_current(struct sode_lease *lease, uint64_t epoch)
{
	return epoch != 0 && epoch == lease->epoch;
}

/* If this returns true, no other mount is granted until sode_lease_end_write(). */
bool sode_lease_begin_write(struct sode_lease *lease, uint64_t mount, uint64_t epoch);
void sode_lease_end_write(struct sode_lease *lease);

#endif
