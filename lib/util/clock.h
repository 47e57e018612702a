/* SPDX-License-Identifier: BSD-3-Clause */

/* SPDK's ticks as nanoseconds, with no division. */

#ifndef SODE_UTIL_CLOCK_H
#define SODE_UTIL_CLOCK_H

#include "spdk/env.h"

struct sode_clock {
	/* Times 2^32. */
	uint64_t ns_per_tick;
	/* What an empty interval measures as. */
	uint64_t overhead_ticks;
};

static inline void
sode_clock_init(struct sode_clock *clock)
{
	clock->ns_per_tick = (UINT64_C(1000000000) << 32) / spdk_get_ticks_hz();
	clock->overhead_ticks = UINT64_MAX;
	for (int i = 0; i < 16; i++) {
		uint64_t start = spdk_get_ticks(), ticks = spdk_get_ticks() - start;

		if (ticks < clock->overhead_ticks) {
			clock->overhead_ticks = ticks;
		}
	}
}

static inline uint64_t
sode_clock_ns(const struct sode_clock *clock, uint64_t ticks)
{
	return (uint64_t)((unsigned __int128)ticks * clock->ns_per_tick >> 32);
}

static inline uint64_t
sode_clock_now(const struct sode_clock *clock)
{
	return sode_clock_ns(clock, spdk_get_ticks());
}

/* The nanoseconds since a reading of spdk_get_ticks(), less the cost of reading it. */
static inline uint64_t
sode_clock_since(const struct sode_clock *clock, uint64_t start)
{
	uint64_t ticks = spdk_get_ticks() - start;

	return sode_clock_ns(clock,
			     ticks > clock->overhead_ticks ? ticks - clock->overhead_ticks : 0);
}

#endif
