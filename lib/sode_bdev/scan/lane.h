/* SPDX-License-Identifier: BSD-3-Clause */

/* The chunks that one processor has in hand. It runs them in slices, between its other work. */

#ifndef SODE_BDEV_SCAN_LANE_H
#define SODE_BDEV_SCAN_LANE_H

#include <stdatomic.h>

#include "spdk/queue.h"
#include "spdk/thread.h"

struct sode_scan_job;

/* Belongs to the processor's thread, but for `load`. */
struct sode_lane {
	TAILQ_HEAD(, sode_scan_job) jobs;
	/* Only while it has jobs. */
	struct spdk_poller *poller;
	/* The jobs given to it and not yet finished. */
	atomic_uint load;

	/* Changes whenever the thread does other work. */
	uint32_t activity;
	uint32_t activity_seen;
	/* Until this tick, such work goes before the next slice. */
	uint64_t yield_until;
	/* From this one, none is expected. */
	uint64_t lone_from;
};

void sode_lane_init(struct sode_lane *lane);

/* On the lane's thread. The job then goes to sode_scan_job_ran(), on its channel's thread. */
void sode_lane_add(void *job);

#endif
