/* SPDX-License-Identifier: BSD-3-Clause */

/* Events in the order of their times. Those with the same time stay in the order of arrival. */

#ifndef SODE_BDEV_TIMELINE_H
#define SODE_BDEV_TIMELINE_H

#include "spdk/stdinc.h"
#include "spdk/tree.h"

struct sode_event {
	RB_ENTRY(sode_event) node;
	uint64_t due;
};

/* All zeros is empty. It may be moved. */
struct sode_timeline {
	RB_HEAD(sode_event_tree, sode_event) tree;
	struct sode_event *first;
	uint32_t count;
};

void sode_timeline_add(struct sode_timeline *timeline, struct sode_event *event, uint64_t due);

/* Removes the first event, which must exist. */
struct sode_event *sode_timeline_take(struct sode_timeline *timeline);

/* When the first event is due, or UINT64_MAX. */
static inline uint64_t
sode_timeline_next(const struct sode_timeline *timeline)
{
	return timeline->first != NULL ? timeline->first->due : UINT64_MAX;
}

#endif
