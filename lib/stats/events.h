/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The CPU's performance counters: libpfm names the events, and perf_event counts them for each
 * thread. A reading is a system call, which costs many light hops, so callers take few.
 */

#ifndef SODE_STATS_EVENTS_H
#define SODE_STATS_EVENTS_H

#include <stdatomic.h>
#include <stdbool.h>

#include "sode/stats.h"

/* What a process counts. Part of the wire format. */
struct sode_event_set {
	/* Those in use come first. */
	char names[SODE_MAX_EVENTS][SODE_EVENT_NAME_SIZE];
	/* If there are none, why. */
	char reason[SODE_EVENT_REASON_SIZE];
};

/* The events of one hop. Its tasks add to it, perhaps on several threads at once. */
struct sode_event_sample {
	_Atomic uint64_t counts[SODE_MAX_EVENTS];
	/* Some task could not be counted. */
	atomic_bool spoiled;
};

/* This process's events. The first call reads SODE_EVENTS and tries them, which is slow. */
const struct sode_event_set *sode_events(void);

static inline bool
sode_event_set_is_empty(const struct sode_event_set *set)
{
	return set->names[0][0] == '\0';
}

/*
 * Counts the calling thread's events from one call to the other, less the cost of the calls and of
 * timing what lies between. The set must not be empty. A thread's first call opens its counters.
 */
void sode_events_start(void);
void sode_events_stop(struct sode_event_sample *sample);

#endif
