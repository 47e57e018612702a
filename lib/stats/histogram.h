/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Nanoseconds, in the buckets of SPDK's struct spdk_histogram_data. Ours are a plain array, so that
 * they need no allocation and can go on the wire.
 */

#ifndef SODE_STATS_HISTOGRAM_H
#define SODE_STATS_HISTOGRAM_H

#include <stdint.h>

/* Each power of two is a range of eight buckets. */
#define SODE_HISTOGRAM_GRANULARITY 3
#define SODE_HISTOGRAM_RANGE (1U << SODE_HISTOGRAM_GRANULARITY)
/* They reach 68 seconds, which is past the longest deadline. */
#define SODE_HISTOGRAM_BUCKETS (34 * SODE_HISTOGRAM_RANGE)

static inline uint32_t
sode_histogram_bucket(uint64_t ns)
{
	uint32_t shift = 63 - SODE_HISTOGRAM_GRANULARITY -
			 (uint32_t)__builtin_clzll(ns | SODE_HISTOGRAM_RANGE);
	uint32_t bucket = shift * SODE_HISTOGRAM_RANGE + (uint32_t)(ns >> shift);

	return bucket < SODE_HISTOGRAM_BUCKETS ? bucket : SODE_HISTOGRAM_BUCKETS - 1;
}

/* The least time in a bucket. */
uint64_t sode_histogram_start(uint32_t bucket);

/* The time that `percent` of the samples are within, or 0 if there are none. */
uint64_t sode_histogram_percentile(const uint64_t buckets[SODE_HISTOGRAM_BUCKETS], double percent);

#endif
