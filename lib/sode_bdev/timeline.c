/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/timeline.h"

static int
compare(const struct sode_event *added, const struct sode_event *other)
{
	return added->due < other->due ? -1 : 1;
}

RB_GENERATE_STATIC(sode_event_tree, sode_event, node, compare)

void
sode_timeline_add(struct sode_timeline *timeline, struct sode_event *event, uint64_t due)
{
	event->due = due;
	RB_INSERT(sode_event_tree, &timeline->tree, event);
	if (due < sode_timeline_next(timeline)) {
		timeline->first = event;
	}
	timeline->count++;
}

struct sode_event *
sode_timeline_take(struct sode_timeline *timeline)
{
	struct sode_event *event = timeline->first;

	timeline->first = RB_NEXT(sode_event_tree, &timeline->tree, event);
	RB_REMOVE(sode_event_tree, &timeline->tree, event);
	timeline->count--;
	return event;
}
