/* SPDX-License-Identifier: BSD-3-Clause */

/* The scan suite: which cells share a target, and in what order they run. */

#include <err.h>

#include "bench/scan/compute.h"
#include "bench/scan/stage.h"
#include "program/program.h"
#include "spdk/util.h"

/* For each cell that compares placements, on average, and at most for all of them. */
#define SPARE_SECONDS 6.0
#define MOST_SPARE_SECONDS 200.0
#define QUICK_SPARE_SECONDS 14.0

static int (*const g_parts[BENCH_SCAN_PARTS])(struct bench_scan_stage *stage) = {
	[BENCH_SCAN_GAIN] = bench_scan_gain,	 [BENCH_SCAN_AUTO] = bench_scan_contest,
	[BENCH_SCAN_PAIR] = bench_scan_contest,	 [BENCH_SCAN_CHAINS] = bench_scan_chains,
	[BENCH_SCAN_MEMORY] = bench_scan_memory,
};

/* Runs cells of one link on one target. */
static int
run_cells(struct bench_scan_run *run, const struct bench_scan_cell *cells, uint32_t count)
{
	struct bench_scan_stage stage;
	int rc = bench_scan_stage_start(&stage, run, cells, count);

	for (const struct bench_scan_cell *cell = cells; rc == 0 && cell < cells + count; cell++) {
		if (run->context->verbose && cell->part != BENCH_SCAN_MEMORY) {
			warnx("%s", cell->name);
		}
		rc = bench_scan_stage_enter(&stage, cell) ?: g_parts[cell->part](&stage);
		if (rc != 0) {
			sode_set_error("%s: %s", cell->name, sode_last_error());
		}
	}
	return bench_scan_stage_stop(&stage, rc);
}

/* Each has a fresh target, and they come first, while this process has touched little. */
static int
run_memory(struct bench_scan_run *run, const struct bench_scan_grid *grid)
{
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < grid->count; i++) {
		if (grid->cells[i].part == BENCH_SCAN_MEMORY) {
			warnx("%s", grid->cells[i].name);
			rc = run_cells(run, &grid->cells[i], 1);
		}
	}
	return rc;
}

static int
run_link(struct bench_scan_run *run, const struct bench_scan_grid *grid,
	 enum bench_transport transport)
{
	const struct bench_scan_cell *first = NULL;
	uint32_t count = 0;

	for (const struct bench_scan_cell *cell = grid->cells; cell < grid->cells + grid->count;
	     cell++) {
		if (cell->transport == transport && cell->part != BENCH_SCAN_MEMORY) {
			first = first ?: cell;
			count++;
		}
	}
	if (count == 0) {
		return 0;
	}
	warnx("scans over %s", bench_transport_names[transport]);
	return run_cells(run, first, count);
}

static double
spare_seconds(const struct bench_context *context, uint32_t contests)
{
	if (context->options.seconds != 0) {
		return 0;
	}
	if (context->quick) {
		return context->options.cells == NULL ? QUICK_SPARE_SECONDS : 0;
	}
	return spdk_min(SPARE_SECONDS * contests, MOST_SPARE_SECONDS);
}

int
bench_scan(const struct bench_context *context)
{
	static struct bench_scan_grid grid;
	struct bench_scan_run run = {.context = context};
	int rc = bench_scan_grid_choose(&grid, context);

	if (context->dry_run) {
		return rc;
	}
	for (uint32_t i = 0; i < grid.count; i++) {
		run.contests_left += g_parts[grid.cells[i].part] == bench_scan_contest;
	}
	run.spare_seconds = spare_seconds(context, run.contests_left);
	bench_report_note(context->report,
			  "GB/s counts the file's bytes, on the client's wall clock. A ratio of "
			  "rates is the median of paired rounds, with its 95%% confidence interval "
			  "in the JSON. A row whose commands lagged the model by more than %d%% is "
			  "marked, and still counts.",
			  BENCH_LAG_PERCENT);
	if (context->quick) {
		bench_report_note(context->report, "A quick run: smaller files, and few rounds.");
	}
	if (!sode_has_optimiser()) {
		bench_report_note(context->report,
				  "This build has no LLVM, so uBPF's JIT ran the scans.");
	}
	rc = rc ?: run_memory(&run, &grid);
	if (rc == 0 && grid.compute) {
		warnx("compute");
		rc = bench_scan_compute(context);
	}
	for (enum bench_transport transport = 0; transport < BENCH_TRANSPORTS; transport++) {
		rc = rc ?: run_link(&run, &grid, transport);
	}
	return rc;
}
