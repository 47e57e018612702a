/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/scan/grid.h"

#include <fnmatch.h>

#include "spdk/util.h"
#include "util/error.h"

#define LAMBDA_IO_PROGRAMS "@(stats64|stats32|knn|grep|bitmap)"
#define NO_PROFILE "none"

static const char g_full[] =
	"@(compute|gain/*|auto/*|"
	"pair/*/@(none|lambda-io)/" LAMBDA_IO_PROGRAMS "+" LAMBDA_IO_PROGRAMS "|"
	"chains/*/@(none|lambda-io)/@(stats64|entropy)|"
	"memory/*/stats64|memory/vfio/bitmap)";

static const char g_quick[] = "@(compute|gain/*/stats64|"
			      "auto/*/@(none|lambda-io)/@(stats64|entropy|bitmap)|"
			      "pair/*/lambda-io/stats64+stats32|"
			      "chains/*/none/stats64|memory/vfio/stats64)";

static const char *const g_profiles[] = {NULL, "lambda-io", "optane", "optane-p5800x", "nand"};

static const struct {
	const char *name;
	bool has_profile;
} g_parts[BENCH_SCAN_PARTS] = {
	[BENCH_SCAN_GAIN] = {"gain", false},	 [BENCH_SCAN_AUTO] = {"auto", true},
	[BENCH_SCAN_PAIR] = {"pair", true},	 [BENCH_SCAN_CHAINS] = {"chains", true},
	[BENCH_SCAN_MEMORY] = {"memory", false},
};

static void
add_if_wanted(struct bench_scan_grid *grid, const char *pattern, struct bench_scan_cell cell)
{
	bool has_profile = g_parts[cell.part].has_profile, pair = cell.program_count > 1;

	snprintf(cell.name, sizeof(cell.name), "%s/%s/%s%s%s%s%s", g_parts[cell.part].name,
		 bench_transport_names[cell.transport],
		 has_profile ? cell.profile ?: NO_PROFILE : "", has_profile ? "/" : "",
		 bench_scan_programs[cell.programs[0]].name, pair ? "+" : "",
		 pair ? bench_scan_programs[cell.programs[1]].name : "");
	if (fnmatch(pattern, cell.name, FNM_EXTMATCH) == 0) {
		assert(grid->count < BENCH_SCAN_MAX_CELLS);
		grid->cells[grid->count++] = cell;
	}
}

static void
add_programs(struct bench_scan_grid *grid, const char *pattern, struct bench_scan_cell cell)
{
	cell.program_count = cell.part == BENCH_SCAN_PAIR ? 2 : 1;
	for (uint32_t first = 0; first < BENCH_SCAN_PROGRAMS; first++) {
		cell.programs[0] = first;
		if (cell.part == BENCH_SCAN_PAIR) {
			for (uint32_t second = first + 1; second < BENCH_SCAN_PROGRAMS; second++) {
				cell.programs[1] = second;
				add_if_wanted(grid, pattern, cell);
			}
		} else if (cell.part != BENCH_SCAN_CHAINS || !bench_scan_programs[first].writes) {
			/* Reading a write back to check it would itself hold the chains up. */
			add_if_wanted(grid, pattern, cell);
		}
	}
}

int
bench_scan_grid_choose(struct bench_scan_grid *grid, const struct bench_context *context)
{
	const char *pattern = context->options.cells ?: context->quick ? g_quick : g_full;
	struct bench_scan_cell cell = {};

	grid->compute = fnmatch(pattern, "compute", FNM_EXTMATCH) == 0;
	grid->count = 0;
	for (cell.transport = 0; cell.transport < BENCH_TRANSPORTS; cell.transport++) {
		for (cell.part = 0; cell.part < BENCH_SCAN_PARTS; cell.part++) {
			size_t count =
				g_parts[cell.part].has_profile ? SPDK_COUNTOF(g_profiles) : 1;

			for (size_t i = 0; i < count; i++) {
				cell.profile = g_profiles[i];
				add_programs(grid, pattern, cell);
			}
		}
	}
	if (grid->count == 0 && !grid->compute) {
		return sode_fail(-EINVAL,
				 "no cell matches '%s': they are named like compute, "
				 "gain/tcp/stats64, auto/vfio/nand/knn, "
				 "pair/tcp/lambda-io/stats64+knn, chains/tcp/none/grep and "
				 "memory/vfio/bitmap",
				 pattern);
	}
	return 0;
}

struct json_object *
bench_scan_row(struct bench_report *report, const struct bench_table *table,
	       const struct bench_scan_cell *cell)
{
	struct json_object *row = bench_report_row(report, table);

	bench_put_text(row, "cell", cell->name);
	bench_put_text(row, "transport", bench_transport_names[cell->transport]);
	bench_put_text(row, "profile", cell->profile ?: NO_PROFILE);
	bench_put_text(row, "program", strrchr(cell->name, '/') + 1);
	return row;
}
