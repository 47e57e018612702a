/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The linker sends DPDK's measurement of the cycle counter's rate here. DPDK's own sleeps for
 * 100 ms, a third of a target's start. With both ends read closely, 10 ms is as exact.
 */

#include "spdk/env.h"
#include "spdk/util.h"

#define INTERVAL_US 10000
#define TRIES 32
/* DPDK rounds to this too. */
#define STEP_HZ 100000

uint64_t measure_tsc_hz(void) __asm__("__wrap_get_tsc_freq");

struct reading {
	uint64_t ticks;
	uint64_t ns;
};

/* Both clocks at one instant: of several tries, the one that was least interrupted. */
static struct reading
read_clocks(void)
{
	struct reading best = {};
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < TRIES; i++) {
		uint64_t before = spdk_get_ticks(), width;
		struct timespec time;

		clock_gettime(CLOCK_MONOTONIC_RAW, &time);
		width = spdk_get_ticks() - before;
		if (width < least) {
			least = width;
			best.ticks = before + width / 2;
			best.ns = time.tv_sec * SPDK_SEC_TO_NSEC + time.tv_nsec;
		}
	}
	return best;
}

uint64_t
measure_tsc_hz(void)
{
	struct reading start = read_clocks(), end;
	double hz;

	/* A signal can end a sleep early. */
	do {
		usleep(INTERVAL_US);
		end = read_clocks();
	} while (end.ns - start.ns < INTERVAL_US * UINT64_C(1000));
	hz = (double)(end.ticks - start.ticks) * SPDK_SEC_TO_NSEC / (double)(end.ns - start.ns);
	return ((uint64_t)hz + STEP_HZ / 2) / STEP_HZ * STEP_HZ;
}
