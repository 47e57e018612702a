/* SPDX-License-Identifier: BSD-3-Clause */

#include "stats/histogram.h"

uint64_t
sode_histogram_start(uint32_t bucket)
{
	uint32_t range = bucket / SODE_HISTOGRAM_RANGE;
	uint64_t index = bucket % SODE_HISTOGRAM_RANGE;

	return range == 0 ? index : (SODE_HISTOGRAM_RANGE + index) << (range - 1);
}

/* In floating point, since the counts may be a client's, and their sum may be anything. */
uint64_t
sode_histogram_percentile(const uint64_t buckets[SODE_HISTOGRAM_BUCKETS], double percent)
{
	double total = 0, below = 0, rank;

	for (uint32_t i = 0; i < SODE_HISTOGRAM_BUCKETS; i++) {
		total += (double)buckets[i];
	}
	rank = total * (percent / 100);
	for (uint32_t i = 0; i < SODE_HISTOGRAM_BUCKETS; i++) {
		double count = (double)buckets[i];

		if (count > 0 && below + count >= rank) {
			double width =
				(double)(sode_histogram_start(i + 1) - sode_histogram_start(i) - 1);

			return sode_histogram_start(i) + (uint64_t)(width * (rank - below) / count);
		}
		below += count;
	}
	return 0;
}
