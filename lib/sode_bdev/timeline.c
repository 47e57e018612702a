/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/timeline.h"

int
sode_timeline_init(struct sode_timeline *timeline, uint32_t capacity)
{
	timeline->events = calloc(capacity, sizeof(*timeline->events));
	return timeline->events != NULL ? 0 : -ENOMEM;
}

static void
rise(struct sode_event *events, size_t hole, struct sode_event event)
{
	for (; hole > 0 && event.due < events[(hole - 1) / 2].due; hole = (hole - 1) / 2) {
		events[hole] = events[(hole - 1) / 2];
	}
	events[hole] = event;
}

void
sode_timeline_add(struct sode_timeline *timeline, void *item, uint64_t due)
{
	rise(timeline->events, timeline->count++, (struct sode_event){due, item});
}

/* The last event is likely to belong at the bottom, so the hole sinks there without a branch. */
void *
sode_timeline_take(struct sode_timeline *timeline)
{
	struct sode_event *events = timeline->events;
	size_t count = --timeline->count, hole = 0;
	void *item = events[0].item;

	for (size_t child = 1; child < count; child = 2 * hole + 1) {
		child += events[child + 1].due < events[child].due;
		events[hole] = events[child];
		hole = child;
	}
	rise(events, hole, events[count]);
	return item;
}
