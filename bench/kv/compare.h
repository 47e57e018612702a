/* SPDX-License-Identifier: BSD-3-Clause */

/* One row of the report: the baseline against another client, for latency and for throughput. */

#ifndef SODE_BENCH_KV_COMPARE_H
#define SODE_BENCH_KV_COMPARE_H

#include "bench/rig.h"

/* Rows that bench_kv_compare() fills. */
extern const struct bench_table bench_kv_lookups;
extern const struct bench_table bench_kv_depths;
extern const struct bench_table bench_kv_ranges;
extern const struct bench_table bench_kv_placements;

struct bench_kv_pair {
	const struct bench_context *context;
	const struct bench_rig *rig;
	/* Plain reads of the bare RAM disk. */
	struct bench_variant *baseline;
	/* A client of the SODE bdev. */
	struct bench_variant *sode;
};

/* Compares the baseline with chains. The headline runs for longer, and gives summary and tails. */
int bench_kv_compare(const struct bench_kv_pair *pair, const struct bench_table *table,
		     const char *label, bool headline);

/* Compares the baseline with the same plain reads, through the SODE bdev. */
int bench_kv_compare_reads(const struct bench_kv_pair *pair);

#endif
