/* SPDX-License-Identifier: BSD-3-Clause */

/* sode_bench stores: each store with pushdown and without. docs/stores.md has the method. */

#ifndef SODE_BENCH_STORES_STORES_H
#define SODE_BENCH_STORES_STORES_H

#include "bench/rig.h"
#include "bench/stores/image.h"
#include "bench/stores/trial.h"

/* 209 MB of keys and values. */
#define BENCH_STORES_RECORDS 1700000
#define BENCH_PARTITIONED                                                                          \
	"compression=kNoCompression;block_based_table_factory.index_type=kTwoLevelIndexSearch"
/* As in XRP's paper. */
#define BENCH_SMALL_PAGES "allocation_size=512B,internal_page_max=512B,leaf_page_max=512B"
/* The least that pushdown may leave of the rate without it. */
#define BENCH_STORES_BAR 0.95

/* Where a run has got to. */
struct bench_stores {
	const struct bench_context *context;
	/* The cells that are still to come, and the time that they may take together. */
	uint32_t cells_left;
	double seconds_left;
	/* A cell's even share of the time, at the start. */
	double first_share;
	double worst_ratio;
	char worst_cell[64];
	/* Those that are not clearly above the bar. */
	uint32_t doubtful_cells;
};

/* An open store with one cache, on one transport. */
struct bench_setting {
	enum bench_transport transport;
	const struct bench_store_ops *ops;
	const char *name;
	/* The summary's figure for its uniform reads, or NULL. */
	const char *headline;
};

/* How many of its cells --cells leaves. */
uint32_t bench_stores_count_cells(const struct bench_stores *stores,
				  const struct bench_setting *setting);

/* Runs them and adds them to the report. */
int bench_stores_run_cells(struct bench_stores *stores, const struct bench_setting *setting,
			   struct bench_db *db);

#endif
