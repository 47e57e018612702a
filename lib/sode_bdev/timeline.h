/* SPDX-License-Identifier: BSD-3-Clause */

/* Events in the order of their times: a binary heap, which a step walks without touching them. */

#ifndef SODE_BDEV_TIMELINE_H
#define SODE_BDEV_TIMELINE_H

#include "spdk/stdinc.h"

struct sode_timeline {
	struct sode_event {
		uint64_t due;
		void *item;
	} *events;
	uint32_t count;
};

/* Returns 0 or -ENOMEM. Free `events` in the end. Room that is never used costs no memory. */
int sode_timeline_init(struct sode_timeline *timeline, uint32_t capacity);

/* There must be room. */
void sode_timeline_add(struct sode_timeline *timeline, void *item, uint64_t due);

/* Removes the first item, which must exist. */
void *sode_timeline_take(struct sode_timeline *timeline);

/* When the first item is due, or UINT64_MAX. */
static inline uint64_t
sode_timeline_next(const struct sode_timeline *timeline)
{
	return timeline->count > 0 ? timeline->events[0].due : UINT64_MAX;
}

#endif
