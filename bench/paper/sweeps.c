/* SPDX-License-Identifier: BSD-3-Clause */

/* The experiments behind Figures 5 to 8, each simulated and emulated. */

#include "bench/paper/paper.h"
#include "spdk/util.h"

/* More than any setup can serve. */
#define OVERLOAD_RATE 10e6

/* The hops that each simulated point is made of, within this count of requests. */
#define HOPS 140000
#define QUICK_HOPS 7000
#define LEAST_REQUESTS 200

#define SERIES_COLUMNS(member, first)                                                              \
	{"/read/" member, first "read"}, {"/xrp/" member, "XRP"}, {"/sode/" member, "SODE"},       \
		{"/auto/" member, "auto"}, {"/on_device/" member, "On-device"}

#define RATE_COLUMNS SERIES_COLUMNS("thousands_per_second", "Thousands /s: ")
#define ALL_COLUMNS                                                                                \
	SERIES_COLUMNS("mean_us", "Mean µs: "), SERIES_COLUMNS("p99_us", "p99 µs: "), RATE_COLUMNS

#define COLUMNS(x, ...)                                                                            \
	(const struct bench_column[])                                                              \
	{                                                                                          \
		{"/setup", "Setup"}, {"/x", x}, __VA_ARGS__, {"/worst_lag_percent", "Lag %"},      \
		{                                                                                  \
		}                                                                                  \
	}

#define TABLES_OF(name, title, x, ...)                                                             \
	{                                                                                          \
		{name, title, BENCH_SIMULATED, COLUMNS(x, __VA_ARGS__)},                           \
		{                                                                                  \
			name "_emulated", title, BENCH_EMULATED, COLUMNS(x, __VA_ARGS__)           \
		}                                                                                  \
	}
#define TABLES(name, title, x) TABLES_OF(name, title, x, ALL_COLUMNS)

struct sweep {
	struct bench_table tables[2];
	/* The values of x, in a full run and in a quick one. Each list ends with 0. */
	uint32_t xs[2][PAPER_MAX_POINTS];
};

static const struct sweep g_sweeps[PAPER_SWEEPS] = {
	[PAPER_THREADS_DEPTH_6] = {TABLES("threads_depth_6",
					  "Figures 5(a), 5(b) and 6(a): gets at depth 6",
					  "Threads"),
				   {{1, 2, 4, 6, 8, 10, PAPER_THREADS}, {1, 6, PAPER_THREADS}}},
	[PAPER_THREADS_DEPTH_3] = {TABLES("threads_depth_3", "Figure 6(b): gets at depth 3",
					  "Threads"),
				   {{1, 2, 4, 6, 8, 10, PAPER_THREADS}, {1, PAPER_THREADS}}},
	[PAPER_DEPTHS] = {TABLES("depths", "Figures 5(c), 5(d) and 6(c): gets by one thread",
				 "Depth"),
			  {{1, 2, 3, 4, 5, PAPER_DEPTH}, {1, 3, PAPER_DEPTH}}},
	[PAPER_RANGES] = {TABLES("ranges", "Figure 7: ranges at depth 6, by one thread", "Keys"),
			  {{1, 8, 16, 32, 48, 64, 80, 100}, {1, 100}}},
	[PAPER_OVERLOAD] = {TABLES_OF("overload", "Figure 8(a): an open loop that offers too much",
				      "Threads", RATE_COLUMNS),
			    {{1, 2, 4, 8, PAPER_THREADS, 24, 64, 128, 256},
			     {1, PAPER_THREADS, 256}}},
	[PAPER_LOAD] = {TABLES("load", "Figure 8(b): an open loop with 12 threads",
			       "% of the best peak"),
			{{10, 25, 40, 50, 60, 70, 80, 90, 95}, {50, 90}}},
};

static const char *const g_series_names[PAPER_SERIES] = {"read", "xrp", "sode", "auto",
							 "on_device"};

/* One x of a sweep, in one setup. */
struct cell {
	enum paper_sweep sweep;
	uint32_t x;
	enum paper_setup setup;
	bool emulated;
};

/* The most that any series served in a closed loop, at the last count of threads. */
static double
best_peak(const struct paper_curve *curve)
{
	double best = 0;

	for (int series = 0; series < PAPER_SERIES; series++) {
		best = fmax(best, curve->points[curve->count - 1].values[series][PAPER_RATE]);
	}
	return best;
}

static struct bench_load
load_of(const struct paper *paper, const struct cell *cell)
{
	const struct paper_curve *curves = paper->curves[cell->emulated][cell->setup];

	switch (cell->sweep) {
	case PAPER_DEPTHS:
	case PAPER_RANGES:
		return (struct bench_load){.in_flight = 1};
	case PAPER_OVERLOAD:
		return (struct bench_load){.in_flight = cell->x, .rate = OVERLOAD_RATE};
	case PAPER_LOAD:
		return (struct bench_load){.in_flight = PAPER_THREADS,
					   .rate = best_peak(&curves[PAPER_THREADS_DEPTH_6]) *
						   cell->x / 100};
	default:
		return (struct bench_load){.in_flight = cell->x};
	}
}

static int
simulate(const struct paper *paper, const struct cell *cell, const struct bench_load *load,
	 struct bench_result *results)
{
	/* A range's tasks differ from a get's, which were calibrated, as in the reference runs. */
	double scale = paper->range > 0
			       ? bench_workload_task_ns(&paper->workload) / paper->reference_task_ns
			       : 1;
	const struct bench_workload_totals *totals = &paper->workload.totals;
	uint64_t hops = paper->context->quick ? QUICK_HOPS : HOPS;
	struct bench_sim_setup setup = {
		.workload = &paper->workload,
		.profile = &paper->profiles[cell->setup],
		.costs = paper->costs[cell->setup],
		.hosts = BENCH_SIM_HOSTS,
		.reactors = BENCH_SIM_REACTORS,
		.clients = load->in_flight,
		.rate = load->rate,
		.requests = spdk_max(hops * totals->requests / totals->hops, LEAST_REQUESTS),
	};
	int rc = 0;

	setup.costs.host_task_ns *= scale;
	setup.costs.reactor_task_ns *= scale;
	for (int series = 0; rc == 0 && series < PAPER_SERIES; series++) {
		setup.policy = paper->ways.policies[series];
		rc = bench_simulate(&setup, &results[series]);
	}
	return rc;
}

static int
emulate(struct paper *paper, const struct cell *cell, struct bench_load load,
	struct bench_result *results)
{
	int rc = bench_stage_set_profile(&paper->stage, &paper->profiles[cell->setup]);

	load.seconds = paper->context->quick ? 0.05 : 0.5;
	return rc != 0 ? rc : bench_stage_measure(&paper->stage, &paper->ways, load, results);
}

static void
put_series(struct json_object *row, const struct cell *cell, enum paper_series series,
	   const struct bench_result *result)
{
	static const char *const latencies[] = {"median_us", "mean_us", "p99_us", "p999_us"};
	struct json_object *object =
		cell->emulated ? bench_put_result(row, g_series_names[series], result)
			       : bench_put_simulated(row, g_series_names[series], result);

	/* A queue that never stops growing tells only how long the run was. */
	for (size_t i = 0; cell->sweep == PAPER_OVERLOAD && i < SPDK_COUNTOF(latencies); i++) {
		json_object_object_del(object, latencies[i]);
	}
}

static void
record(struct paper *paper, const struct cell *cell, const struct bench_load *load,
       const struct bench_result *results)
{
	struct paper_curve *curve = &paper->curves[cell->emulated][cell->setup][cell->sweep];
	struct paper_point *point = &curve->points[curve->count++];
	struct json_object *row = bench_report_row(paper->context->report,
						   &g_sweeps[cell->sweep].tables[cell->emulated]);
	double worst_lag = 0;

	point->x = cell->x;
	bench_put_text(row, "setup", paper_setup_names[cell->setup]);
	bench_put_count(row, "x", cell->x);
	if (load->rate > 0) {
		bench_put_number(row, "offered_per_second", load->rate, 0);
	}
	for (int series = 0; series < PAPER_SERIES; series++) {
		const struct bench_result *result = &results[series];
		double *values = point->values[series];

		values[PAPER_MEAN] = result->mean_us;
		values[PAPER_P99] = result->p99_us;
		values[PAPER_P999] = result->p999_us;
		values[PAPER_RATE] = bench_quantile(&result->rate, 0.5);
		values[PAPER_DEVICE_PERCENT] = 100 * bench_device_share(result);
		values[PAPER_LAG_PERCENT] = bench_lag_percent(result);
		worst_lag = fmax(worst_lag, values[PAPER_LAG_PERCENT]);
		put_series(row, cell, series, result);
	}
	bench_put_number(row, "worst_lag_percent", worst_lag, 1);
}

static int
run_cell(struct paper *paper, const struct cell *cell)
{
	struct bench_result results[PAPER_SERIES];
	struct bench_load load;
	int rc;

	if (cell->emulated && cell->setup == PAPER_KERNEL) {
		return 0;
	}
	load = load_of(paper, cell);
	if (cell->emulated && load.in_flight > BENCH_MAX_IN_FLIGHT) {
		return 0;
	}
	rc = cell->emulated ? emulate(paper, cell, load, results)
			    : simulate(paper, cell, &load, results);
	if (rc == 0) {
		record(paper, cell, &load, results);
	}
	return rc;
}

int
paper_run_sweep(struct paper *paper, enum paper_sweep sweep)
{
	int rc = 0;

	for (const uint32_t *x = g_sweeps[sweep].xs[paper->context->quick]; rc == 0 && *x != 0;
	     x++) {
		uint32_t depth = sweep == PAPER_THREADS_DEPTH_3 ? 3 : PAPER_DEPTH;

		rc = paper_load(paper, sweep == PAPER_DEPTHS ? *x : depth,
				sweep == PAPER_RANGES ? *x : 0);
		for (int i = 0; rc == 0 && i < 2 * PAPER_SETUPS; i++) {
			rc = run_cell(paper, &(struct cell){sweep, *x, i % PAPER_SETUPS,
							    i >= PAPER_SETUPS});
		}
	}
	return rc;
}
