/* SPDX-License-Identifier: BSD-3-Clause */

/* One run of a target for the scan suite, and the parts that measure a cell on it. */

#ifndef SODE_BENCH_SCAN_STAGE_H
#define SODE_BENCH_SCAN_STAGE_H

#include "bench/dispatch/lookups.h"
#include "bench/scan/scanner.h"

/* What lasts from one target to the next. */
struct bench_scan_run {
	const struct bench_context *context;
	/* For the cells that compare placements: how many are left, and their time beyond the
	 * least. */
	uint32_t contests_left;
	double spare_seconds;
};

struct bench_scan_stage {
	struct bench_scan_run *run;
	struct bench_rig rig;
	/* The length of each file, and of each timed scan. */
	uint32_t file_chunks;
	uint32_t scan_chunks;
	struct bench_dataset datasets[BENCH_SCAN_PROGRAMS];
	struct bench_lookups lookups;

	/* The cell under way, and its programs' datasets. */
	const struct bench_scan_cell *cell;
	struct bench_dataset *chosen[BENCH_SCAN_TOGETHER];
};

/* Starts a target that has what those cells need. Stop the stage even if this fails. */
int bench_scan_stage_start(struct bench_scan_stage *stage, struct bench_scan_run *run,
			   const struct bench_scan_cell *cells, uint32_t count);

/* As bench_rig_stop(). */
int bench_scan_stage_stop(struct bench_scan_stage *stage, int rc);

/* Makes it the cell under way, and sets its profile. */
int bench_scan_stage_enter(struct bench_scan_stage *stage, const struct bench_scan_cell *cell);

/* bench_scanner_open() for the cell under way. */
int bench_scan_stage_open_scanner(struct bench_scan_stage *stage, struct bench_scanner *scanner,
				  const char *placement);

/* Turns of one scan each, for `seconds` in all in a full run with no options. */
struct bench_load bench_scan_stage_load(const struct bench_scan_stage *stage, double seconds);

/* Adds the figures of such turns to a row, as the object `key`, and returns that object. */
struct json_object *bench_scan_put_result(const struct bench_scan_stage *stage,
					  struct json_object *row, const char *key,
					  const struct bench_result *result);

/* Each measures the cell under way, and adds to the report. */
int bench_scan_gain(struct bench_scan_stage *stage);
int bench_scan_contest(struct bench_scan_stage *stage);
int bench_scan_chains(struct bench_scan_stage *stage);
int bench_scan_memory(struct bench_scan_stage *stage);

#endif
