/* SPDX-License-Identifier: BSD-3-Clause */

/* An io_uring that one thread at a time polls. */

#ifndef SODE_UTIL_URING_H
#define SODE_UTIL_URING_H

#include <liburing.h>
#include <sched.h>

#include "spdk/env.h"

/* A poller that yields sooner loses its standing with the scheduler, and most reads get slower. */
#define SODE_URING_YIELD_US 300

/* Returns as io_uring_queue_init() does. */
static inline int
sode_uring_init(struct io_uring *ring, unsigned int depth)
{
	/* A poller asks for completions, so it need not be interrupted. Linux 5.19 brought this. */
	int rc = io_uring_queue_init(depth, ring,
				     IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG);

	return rc == -EINVAL ? io_uring_queue_init(depth, ring, 0) : rc;
}

/*
 * Call after each poll with reads in flight. `since` starts as 0. A loop device or dm-crypt needs a
 * kernel worker for each read, which may otherwise wait out the poller's whole time slice.
 */
static inline void
sode_uring_be_fair(uint64_t *since, bool got_any)
{
	uint64_t now = got_any ? 0 : spdk_get_ticks();

	if (got_any || *since == 0) {
		*since = now;
	} else if (now - *since > SODE_URING_YIELD_US * (spdk_get_ticks_hz() / 1000000)) {
		*since = 0;
		sched_yield();
	}
}

#endif
