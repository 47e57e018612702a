/* SPDX-License-Identifier: BSD-3-Clause */

/* What a suite of sode_bench is given. To add one, declare it here and list it in main.c. */

#ifndef SODE_BENCH_SUITE_H
#define SODE_BENCH_SUITE_H

#include <stdbool.h>

#include "bench/machine.h"
#include "bench/options.h"
#include "bench/report.h"

struct bench_context {
	/* End within 45 seconds, and still give all of the summary. */
	bool quick;
	/* With `quick`: do every step, but too briefly for a figure to mean anything. */
	bool smoke;
	bool verbose;
	/* Return once --cells, or the workload, has been checked. */
	bool dry_run;
	struct bench_options options;
	struct bench_cpus cpus;
	struct bench_report *report;
};

/* Fills the report. Returns 0, or a negative errno with the message set. SPDK has started. */
typedef int bench_suite_fn(const struct bench_context *context);

bench_suite_fn bench_kv;
bench_suite_fn bench_dispatch;
bench_suite_fn bench_run;
bench_suite_fn bench_sim;
bench_suite_fn bench_paper;
bench_suite_fn bench_stores;
bench_suite_fn bench_scan;
bench_suite_fn bench_zcsd;
bench_suite_fn bench_neighbours;
bench_suite_fn bench_files;
bench_suite_fn bench_spark;

#endif
