/* SPDX-License-Identifier: BSD-3-Clause */

/* The scan suite's cells, and their names, by which --cells chooses among them. */

#ifndef SODE_BENCH_SCAN_GRID_H
#define SODE_BENCH_SCAN_GRID_H

#include "bench/rig.h"
#include "bench/scan/native.h"

#define BENCH_SCAN_MAX_CELLS 512
/* The most scans that a cell runs together. */
#define BENCH_SCAN_TOGETHER 2

/* In the order in which a link's cells run. */
enum bench_scan_part {
	BENCH_SCAN_GAIN,
	BENCH_SCAN_AUTO,
	BENCH_SCAN_PAIR,
	BENCH_SCAN_CHAINS,
	BENCH_SCAN_MEMORY,
	BENCH_SCAN_PARTS,
};

struct bench_scan_cell {
	enum bench_scan_part part;
	enum bench_transport transport;
	/* The name of a shipped profile, or NULL. */
	const char *profile;
	/* Indexes into bench_scan_programs. */
	uint32_t programs[BENCH_SCAN_TOGETHER];
	uint32_t program_count;
	/* Such as "pair/tcp/lambda-io/stats64+knn". */
	char name[64];
};

struct bench_scan_grid {
	/* Whether to compare the compilers, which needs no target. */
	bool compute;
	uint32_t count;
	struct bench_scan_cell cells[BENCH_SCAN_MAX_CELLS];
};

/* Lists the cells that the options ask for. Fails if there are none. */
int bench_scan_grid_choose(struct bench_scan_grid *grid, const struct bench_context *context);

/* Appends a row that says which cell it is. */
struct json_object *bench_scan_row(struct bench_report *report, const struct bench_table *table,
				   const struct bench_scan_cell *cell);

#endif
