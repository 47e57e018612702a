/* SPDX-License-Identifier: BSD-3-Clause */

/* One variant's turn under a load. */

#ifndef SODE_BENCH_ROUND_H
#define SODE_BENCH_ROUND_H

#include "bench/measure.h"

struct bench_tally {
	/* Of the timed part. The caller provides the histogram. */
	struct spdk_histogram_data *latencies;
	double rate;
	/* Of all of it. */
	uint64_t checked;
};

/* Open loops with the same `number` get the same arrivals. */
int bench_round_run(struct bench_variant *variant, const struct bench_load *load, double seconds,
		    uint32_t number, struct bench_tally *tally);

#endif
