/* SPDX-License-Identifier: BSD-3-Clause */

/* What `run` and `sim` make of their command lines. */

#ifndef SODE_BENCH_WORKLOAD_CHOICE_H
#define SODE_BENCH_WORKLOAD_CHOICE_H

#include "bench/shipped.h"
#include "bench/workload/stage.h"

/* Opens the user's workload, or else a demonstration, and runs it for reference. Always close it.
 */
int bench_choose_workload(const struct bench_context *context, struct bench_workload *workload);

/* Every count of clients with every rate, or in a closed loop. Returns how many loads that is. */
uint32_t bench_choose_loads(const struct bench_options *options, const struct bench_list *closed,
			    uint32_t open,
			    struct bench_load loads[BENCH_MAX_LIST * BENCH_MAX_LIST]);

/* Adds the ways' results under one load to a table, with their gains over the first, plain reads.
 */
void bench_report_comparison(struct bench_report *report, const struct bench_table *table,
			     const struct bench_ways *ways, const struct bench_load *load,
			     const struct bench_result *results);

/* Sets the summary's gains of one kind, "latency" or "throughput", from those results. */
void bench_summarize(struct bench_report *report, const char *kind, const struct bench_ways *ways,
		     const struct bench_result *results);

/* The columns of such a table. */
extern const struct bench_column bench_comparison_columns[];

#endif
