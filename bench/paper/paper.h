/* SPDX-License-Identifier: BSD-3-Clause */

/* The SODE paper's evaluation. docs/paper.md says what stands for what. */

#ifndef SODE_BENCH_PAPER_PAPER_H
#define SODE_BENCH_PAPER_PAPER_H

#include "bench/sim/calibrate.h"

#define PAPER_DEPTH 6
#define PAPER_THREADS 12
#define PAPER_MAX_POINTS 12

/* The paper's Table 1, in ns. */
#define PAPER_KV_HOST_NS 418
#define PAPER_KV_DEVICE_NS 633

enum paper_setup {
	PAPER_OPTANE,
	PAPER_P5800X,
	/* The P5800X, with the costs of Linux and the paper's task times. It cannot be emulated. */
	PAPER_KERNEL,
	PAPER_SETUPS,
};

enum paper_series {
	PAPER_READ,
	PAPER_XRP,
	PAPER_SODE,
	PAPER_AUTO,
	PAPER_ON_DEVICE,
	PAPER_SERIES,
};

enum paper_sweep {
	PAPER_THREADS_DEPTH_6,
	PAPER_THREADS_DEPTH_3,
	PAPER_DEPTHS,
	PAPER_RANGES,
	PAPER_OVERLOAD,
	PAPER_LOAD,
	PAPER_SWEEPS,
};

enum paper_metric {
	PAPER_MEAN,
	PAPER_P99,
	PAPER_P999,
	PAPER_RATE,
	PAPER_DEVICE_PERCENT,
	PAPER_LAG_PERCENT,
	PAPER_METRICS,
};

struct paper_point {
	uint32_t x;
	double values[PAPER_SERIES][PAPER_METRICS];
};

struct paper_curve {
	uint32_t count;
	struct paper_point points[PAPER_MAX_POINTS];
};

struct paper {
	const struct bench_context *context;
	struct bench_stage stage;
	/* By series. */
	struct bench_ways ways;
	struct sode_profile profiles[PAPER_SETUPS];

	/* For the gets at PAPER_DEPTH, and their tasks' time in the reference run. */
	struct bench_costs costs[PAPER_SETUPS];
	double reference_task_ns;

	/* What the stage has. `depth` is 0 unless that is a tree. */
	struct bench_workload workload;
	uint32_t depth;
	uint32_t range;

	/* The first index is whether they were emulated. */
	struct paper_curve curves[2][PAPER_SETUPS][PAPER_SWEEPS];
};

/* The least and the most of some figures. */
struct paper_span {
	double low;
	double high;
};

#define PAPER_NO_SPAN ((struct paper_span){INFINITY, -INFINITY})

void paper_widen(struct paper_span *span, double value);
void paper_put_span(struct json_object *object, struct paper_span span);

extern const char *const paper_setup_names[PAPER_SETUPS];

/* Puts the queries of bench_kv_workload() on the stage, unless they are there. */
int paper_load(struct paper *paper, uint32_t depth, uint32_t range);

/* Each adds its tables to the report. The claims need all the sweeps, in their order. */
int paper_table_1(struct paper *paper);
int paper_run_sweep(struct paper *paper, enum paper_sweep sweep);
int paper_explain_split(struct paper *paper);
void paper_report_claims(const struct paper *paper);
/* It starts a target of its own, so stop the stage first. */
int paper_wiredtiger(struct paper *paper);

#endif
