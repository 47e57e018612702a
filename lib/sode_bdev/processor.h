/* SPDX-License-Identifier: BSD-3-Clause */

/* The device's processors: SPDK threads that run tasks, and their backlogs. */

#ifndef SODE_BDEV_PROCESSOR_H
#define SODE_BDEV_PROCESSOR_H

#include "sode_bdev/scan/lane.h"
#include "spdk/cpuset.h"
#include "spdk/thread.h"
#include "util/counter.h"

struct sode_processor {
	/* NULL for a channel's own. */
	struct spdk_thread *thread;
	/* Tasks given to it and not yet finished, and their estimated time. */
	_Atomic uint64_t backlog_tasks;
	_Atomic uint64_t backlog_ns;
	/* Where it runs jobs. */
	uint8_t *spare_arena;
	struct sode_lane lane;
	/* Keeps each on cache lines of its own. */
	uint8_t padding[96 - sizeof(struct sode_lane)];
};

struct sode_device;

/* Starts one on each reactor of the mask. Call sode_processors_stop() even if this fails. */
int sode_processors_start(struct sode_device *device, const char *cpumask);
void sode_processors_stop(struct sode_device *device);

/* The one with the shortest backlog. The device must have one. */
struct sode_processor *sode_processors_pick(const struct sode_device *device);

/* Adds to the backlog; negative numbers take away. */
static inline void
sode_processor_account(struct sode_processor *processor, int64_t tasks, int64_t ns)
{
	if (processor->thread != NULL) {
		processor->backlog_tasks += (uint64_t)tasks;
		processor->backlog_ns += (uint64_t)ns;
	} else {
		sode_counter_add(&processor->backlog_tasks, (uint64_t)tasks);
		sode_counter_add(&processor->backlog_ns, (uint64_t)ns);
	}
}

#endif
