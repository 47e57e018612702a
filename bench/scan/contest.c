/* SPDX-License-Identifier: BSD-3-Clause */

/* `auto` and λ-IO's `periodic` against the better fixed placement, for one program or a pair. */

#include "bench/clock.h"
#include "bench/scan/stage.h"
#include "spdk/util.h"

/* What `auto` promises. A cell gets more rounds while it may or may not meet that. */
#define LEAST_THROUGHPUT 0.95
/* The fewest that give a median a confidence interval of 95%. */
#define LEAST_ROUNDS 6
/* Most cells need none of their share of the spare time, so one may take several. */
#define MOST_SHARES 2
/* A fixed placement with less than this of the other's rate in every round has lost. */
#define CLEAR_LOSS 0.9
#define SECONDS 0.8

enum policy {
	POLICY_AUTO,
	POLICY_DEVICE,
	POLICY_HOST,
	POLICY_PERIODIC,
	POLICIES,
};

static const char *const g_policies[POLICIES] = {"auto", "device", "host", "periodic"};

static const struct bench_column g_columns[] = {
	{"/transport", "Link"},
	{"/profile", "Profile"},
	{"/program", "Program"},
	{"/device/gb_per_s", "device"},
	{"/host/gb_per_s", "host"},
	{"/auto/gb_per_s", "auto"},
	{"/auto/device_percent", "% on device"},
	{"/auto/ratio", "auto's ratio"},
	{"/periodic/ratio", "periodic's"},
	{"/auto/rounds", "Rounds"},
	{"/mark", "Mark"},
	{},
};

/* With no profile, and with one. */
static const struct bench_table g_tables[] = {
	{"placements", "Placements in GB/s, and over the better of device and host", BENCH_MEASURED,
	 g_columns},
	{"emulated_placements", "Placements under a profile", BENCH_EMULATED, g_columns},
};

/* Against the fixed placement that makes the policy look worse, unless that has retired. */
static struct bench_estimate
ratio_of(const struct bench_result *results, enum policy policy)
{
	const struct bench_series *rate = &results[policy].rate;
	const struct bench_series *on_device = &results[POLICY_DEVICE].rate,
				  *on_host = &results[POLICY_HOST].rate;
	struct bench_estimate device = bench_ratio_median(rate, on_device);
	struct bench_estimate host = bench_ratio_median(rate, on_host);

	if (on_device->count != on_host->count) {
		return on_device->count > on_host->count ? device : host;
	}
	return device.median < host.median ? device : host;
}

static bool
is_undecided(const struct bench_result *results)
{
	struct bench_estimate ratio = ratio_of(results, POLICY_AUTO);

	return results->rate.count < LEAST_ROUNDS ||
	       (ratio.low < LEAST_THROUGHPUT && ratio.high > LEAST_THROUGHPUT);
}

/* The extra rounds are for `auto` and whichever may be its stronger rival. */
static bool
retires(const struct bench_result *results, uint32_t policy)
{
	enum policy other = policy == POLICY_DEVICE ? POLICY_HOST : POLICY_DEVICE;

	if (policy != POLICY_DEVICE && policy != POLICY_HOST) {
		return policy == POLICY_PERIODIC;
	}
	return bench_ratio_quantile(&results[policy].rate, &results[other].rate, 1) < CLEAR_LOSS;
}

static void
add_row(const struct bench_scan_stage *stage, const struct bench_scanner *scanners,
	const struct bench_result *results)
{
	struct bench_report *report = stage->run->context->report;
	struct json_object *row =
		bench_scan_row(report, &g_tables[stage->cell->profile != NULL], stage->cell);
	bool lags = false;

	for (enum policy policy = 0; policy < POLICIES; policy++) {
		struct json_object *object =
			bench_scan_put_result(stage, row, g_policies[policy], &results[policy]);

		bench_scanner_put_totals(&scanners[policy], object);
		lags |= bench_lag_percent(&results[policy]) > BENCH_LAG_PERCENT;
		if (policy == POLICY_AUTO || policy == POLICY_PERIODIC) {
			struct bench_estimate ratio = ratio_of(results, policy);

			bench_put_estimate(object, "ratio", ratio, 3);
			bench_report_keep_least(report,
						policy == POLICY_AUTO ? "auto_worst_throughput"
								      : "periodic_worst_throughput",
						ratio.median);
		}
	}
	bench_put_text(row, "mark", lags ? "lags" : "");
}

static int
measure(struct bench_scan_stage *stage, struct bench_variant *const *variants,
	struct bench_result *results)
{
	struct bench_load load = bench_scan_stage_load(stage, SECONDS);
	struct bench_scan_run *run = stage->run;
	double start = bench_seconds();
	int rc;

	load.undecided = is_undecided;
	load.retires = retires;
	load.extra_seconds =
		run->spare_seconds * spdk_min(1.0, (double)MOST_SHARES / run->contests_left);
	rc = bench_measure(variants, POLICIES, &load, results);
	run->spare_seconds -= bench_seconds() - start - load.seconds;
	run->contests_left--;
	return rc;
}

int
bench_scan_contest(struct bench_scan_stage *stage)
{
	struct bench_scanner scanners[POLICIES] = {};
	struct bench_variant *variants[POLICIES];
	struct bench_result results[POLICIES];
	int rc = 0;

	for (enum policy policy = 0; rc == 0 && policy < POLICIES; policy++) {
		variants[policy] = &scanners[policy].variant;
		rc = bench_scan_stage_open_scanner(stage, &scanners[policy], g_policies[policy]);
	}
	if (rc == 0 && (rc = measure(stage, variants, results)) == 0) {
		add_row(stage, scanners, results);
	}
	for (enum policy policy = 0; policy < POLICIES; policy++) {
		bench_scanner_close(&scanners[policy]);
	}
	return rc;
}
