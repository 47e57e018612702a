/* SPDX-License-Identifier: BSD-3-Clause */

/* `auto` against the fixed placements, for each program, device and load. */

#include <fnmatch.h>

#include "bench/dispatch/dispatch.h"
#include "spdk/util.h"
#include "util/error.h"

#define ROUND_SECONDS 0.01
/* What `auto` promises. A cell gets more rounds while a confidence interval includes one. */
#define LEAST_THROUGHPUT 0.95
#define MOST_P99 1.10

struct load {
	const char *name;
	uint32_t in_flight;
	/* For an open loop: its rate as a share of the capacity, before and after a step. */
	double share;
	double step_share;
};

/* The capacity is the best fixed placement's rate under the first. */
static const struct load g_loads[] = {
	{"64", 64, 0, 0},    {"8", 8, 0, 0},	  {"1", 1, 0, 0},
	{"50%", 64, 0.5, 0}, {"90%", 64, 0.9, 0}, {"step", 64, 0.2, 0.9},
};

struct device {
	bool heavy;
	uint32_t processors;
	double slowdown;
};

static const double g_slowdowns[] = {1, 2.5, 8};
#define DEVICES (4 * SPDK_COUNTOF(g_slowdowns))

/* The cells where `auto` does worst, and those that give the hybrid gain. */
static const char g_quick[] = "@(vfio/light/1/8/64|vfio/heavy/@(1/1|4/8)/64|vfio/heavy/4/1/step|"
			      "tcp/heavy/@(1/2.5/50%|4/2.5/step))";

static const char *const g_policies[BENCH_POLICIES] = {"auto", "device", "host", "idle"};

static const struct bench_table g_table = {
	"cells",
	"auto over the best fixed placement, and over idle",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/transport", "Link"},
		{"/program", "Program"},
		{"/processors", "Processors"},
		{"/slowdown", "Slowdown"},
		{"/load", "Load"},
		{"/auto/thousands_per_second", "auto k/s"},
		{"/auto/device_hops_percent", "% on device"},
		{"/best_throughput", "Best"},
		{"/throughput_ratio", "Rate"},
		{"/best_p99", "Best"},
		{"/p99_ratio", "p99"},
		{"/throughput_over_idle", "Rate over idle"},
		{"/p99_over_idle", "p99 over idle"},
		{"/hybrid_gain", "Hybrid"},
		{"/mark", "Mark"},
		{},
	},
};

/* A transport's cells so far. */
struct grid {
	struct bench_dispatch *run;
	struct bench_result results[BENCH_POLICIES];
	const char *pattern;
	double capacity;
	double least_imbalance;
};

static double
median_rate(const struct grid *grid, enum bench_policy policy)
{
	return bench_quantile(&grid->results[policy].rate, 0.5);
}

/* Against the fixed placement that makes `auto` look worst. */
static enum bench_policy
find_rival(const struct bench_result *results, bool by_tail, struct bench_estimate *ratio)
{
	enum bench_policy rival = BENCH_DEVICE;

	for (enum bench_policy policy = BENCH_DEVICE; policy < BENCH_POLICIES; policy++) {
		struct bench_estimate other =
			by_tail ? bench_ratio_median(&results[BENCH_AUTO].tail_us,
						     &results[policy].tail_us)
				: bench_ratio_median(&results[BENCH_AUTO].rate,
						     &results[policy].rate);

		if (policy == BENCH_DEVICE || (other.median > ratio->median) == by_tail) {
			rival = policy;
			*ratio = other;
		}
	}
	return rival;
}

static bool
is_undecided(const struct bench_result *results)
{
	struct bench_estimate rate = {}, tail = {};

	find_rival(results, false, &rate);
	find_rival(results, true, &tail);
	return (rate.low < LEAST_THROUGHPUT && rate.high > LEAST_THROUGHPUT) ||
	       (tail.low < MOST_P99 && tail.high > MOST_P99);
}

static void
put_ratios(struct grid *grid, struct json_object *row)
{
	const struct bench_result *ours = &grid->results[BENCH_AUTO],
				  *idle = &grid->results[BENCH_IDLE];
	struct bench_estimate ratio = {};

	bench_put_text(row, "best_throughput",
		       g_policies[find_rival(grid->results, false, &ratio)]);
	bench_put_estimate(row, "throughput_ratio", ratio, 3);
	bench_report_keep_least(grid->run->context->report, "auto_worst_throughput", ratio.median);

	bench_put_text(row, "best_p99", g_policies[find_rival(grid->results, true, &ratio)]);
	bench_put_estimate(row, "p99_ratio", ratio, 3);
	bench_report_keep_most(grid->run->context->report, "auto_worst_p99", ratio.median);

	bench_put_estimate(row, "throughput_over_idle",
			   bench_ratio_median(&ours->rate, &idle->rate), 2);
	bench_put_estimate(row, "p99_over_idle", bench_ratio_median(&ours->tail_us, &idle->tail_us),
			   2);
}

/*
 * For the load that saturates each side. The summary has the cell whose sides are most alike, of
 * those where the host is the limit of `host`. Over TCP, or with the light program, the target's
 * reactor is the limit of both.
 */
static void
put_hybrid(struct grid *grid, const struct device *shape, struct json_object *row)
{
	struct bench_dispatch *run = grid->run;
	double device = median_rate(grid, BENCH_DEVICE), host = median_rate(grid, BENCH_HOST);
	double imbalance = spdk_max(device, host) / spdk_min(device, host);
	struct bench_estimate gain =
		bench_ratio_median(&grid->results[BENCH_AUTO].rate,
				   &grid->results[device > host ? BENCH_DEVICE : BENCH_HOST].rate);

	bench_put_estimate(row, "hybrid_gain", gain, 3);
	if (shape->heavy && run->rig.transport == BENCH_VFIO && imbalance < grid->least_imbalance) {
		grid->least_imbalance = imbalance;
		bench_put_number(bench_report_summary(run->context->report), "hybrid_gain",
				 gain.median, 3);
	}
}

static void
add_row(struct grid *grid, const struct device *device, const struct load *load)
{
	struct json_object *row = bench_report_row(grid->run->context->report, &g_table);
	bool lags = false;

	bench_put_text(row, "transport", bench_transport_names[grid->run->rig.transport]);
	bench_put_text(row, "program", device->heavy ? "heavy" : "light");
	bench_put_count(row, "processors", device->processors);
	bench_put_number(row, "slowdown", device->slowdown, 1);
	bench_put_text(row, "load", load->name);
	put_ratios(grid, row);
	if (load == g_loads) {
		put_hybrid(grid, device, row);
	}
	for (int i = 0; i < BENCH_POLICIES; i++) {
		bench_put_result(row, g_policies[i], &grid->results[i]);
		lags |= bench_lag_percent(&grid->results[i]) > BENCH_LAG_PERCENT;
	}
	bench_put_text(row, "mark", lags ? "lags" : "");
}

static bool
is_wanted(const char *pattern, enum bench_transport transport, const struct device *device,
	  const struct load *load)
{
	char name[64];

	snprintf(name, sizeof(name), "%s/%s/%u/%g/%s", bench_transport_names[transport],
		 device->heavy ? "heavy" : "light", device->processors, device->slowdown,
		 load->name);
	return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static int
measure(struct grid *grid, const struct load *load)
{
	struct bench_dispatch *run = grid->run;
	int rc = bench_measure(run->clients, BENCH_POLICIES,
			       &(struct bench_load){
				       .in_flight = load->in_flight,
				       .rate = load->share * grid->capacity,
				       .step_rate = load->step_share * grid->capacity,
				       .round_seconds = ROUND_SECONDS,
				       .seconds = 1.2,
				       .extra_seconds = run->context->quick ? 1.8 : 12,
				       .undecided = is_undecided,
				       .emulator = run->rig.conn,
			       },
			       grid->results);

	for (int i = BENCH_DEVICE; rc == 0 && load == g_loads && i < BENCH_POLICIES; i++) {
		grid->capacity = spdk_max(grid->capacity, median_rate(grid, i));
	}
	return rc;
}

static int
run_device(struct grid *grid, const struct device *device)
{
	struct bench_dispatch *run = grid->run;
	int rc = bench_dispatch_emulate(run, device->processors, device->slowdown);

	for (int i = 0; i < BENCH_POLICIES; i++) {
		bench_client_set(run->clients[i],
				 device->heavy ? &run->lookups.heavy.work : &run->lookups.light,
				 g_policies[i]);
	}
	grid->capacity = 0;
	for (size_t i = 0; rc == 0 && i < SPDK_COUNTOF(g_loads); i++) {
		const struct load *load = &g_loads[i];

		if (!is_wanted(grid->pattern, run->rig.transport, device, load)) {
			continue;
		}
		if (load->share > 0 && grid->capacity == 0) {
			rc = measure(grid, g_loads);
		}
		if (rc == 0 && (rc = measure(grid, load)) == 0) {
			add_row(grid, device, load);
		}
	}
	return rc;
}

static struct device
device_at(size_t index)
{
	size_t shape = index / SPDK_COUNTOF(g_slowdowns);

	return (struct device){shape / 2, shape % 2 ? 4 : 1,
			       g_slowdowns[index % SPDK_COUNTOF(g_slowdowns)]};
}

bool
bench_dispatch_has_cell(const char *pattern)
{
	for (size_t i = 0; i < DEVICES * SPDK_COUNTOF(g_loads); i++) {
		struct device device = device_at(i % DEVICES);

		if (is_wanted(pattern, BENCH_VFIO, &device, &g_loads[i / DEVICES]) ||
		    is_wanted(pattern, BENCH_TCP, &device, &g_loads[i / DEVICES])) {
			return true;
		}
	}
	return false;
}

int
bench_dispatch_cells(struct bench_dispatch *run)
{
	struct grid grid = {
		.run = run, .pattern = run->context->options.cells, .least_imbalance = INFINITY};
	int rc = 0;

	if (grid.pattern == NULL) {
		grid.pattern = run->context->quick ? g_quick : "*";
	}
	for (size_t i = 0; rc == 0 && i < DEVICES; i++) {
		struct device device = device_at(i);

		rc = run_device(&grid, &device);
	}
	return rc;
}
