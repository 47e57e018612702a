/* SPDX-License-Identifier: BSD-3-Clause */

/* The simulator against real runs, at the sizes that two cores can run. */

#include "bench/sim/calibrate.h"
#include "spdk/util.h"

/* The open loop offers this much of what the slowest way can serve. */
#define OPEN_LOAD 0.5
#define SIMULATED_HOPS 20000
#define TOLERATED_DRIFT 0.25

struct check {
	struct bench_stage *stage;
	const struct sode_profile *profile;
	const struct bench_ways *ways;
	struct bench_report *report;
	const char *label;
	struct bench_sim_findings *findings;
	struct bench_costs costs;
	struct bench_result real[BENCH_MAX_WAYS];
};

static const struct bench_table g_table = {
	"check",
	"Real runs on one core a side, against the simulator",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/case", "Case"},
		{"/clients", "Clients"},
		{"/offered_per_second", "Offered /s"},
		{"/placement", "Placement"},
		{"/real/median_us", "Median µs"},
		{"/latency_error", "Simulator's error"},
		{"/real/p99_us", "p99 µs"},
		{"/p99_error", "Error"},
		{"/real/thousands_per_second", "Thousands /s"},
		{"/throughput_error", "Error"},
		{"/real/device_hops_percent", "On device %"},
		{"/simulated/device_hops_percent", "Simulated"},
		{"/real/lag_percent", "Lag %"},
		{},
	},
};

static void
put_error(struct json_object *row, const char *key, double error, struct bench_series *series)
{
	bench_put_number(row, key, error, 3);
	series->values[series->count++] = fabs(error);
}

static double
median_error(const struct bench_series *simulated, const struct bench_series *real)
{
	return simulated->values[0] / bench_quantile(real, 0.5) - 1;
}

static int
check_way(const struct check *check, const struct bench_load *load, uint32_t way)
{
	const struct sode_policy *policy = check->ways->policies[way];
	const struct bench_result *real = &check->real[way];
	struct bench_sim_findings *findings = check->findings;
	struct bench_result simulated;
	struct json_object *row;
	int rc = bench_sim_stage(check->stage, &check->costs, policy, load, SIMULATED_HOPS,
				 &simulated);

	if (rc != 0) {
		return rc;
	}
	row = bench_report_row(check->report, &g_table);
	bench_put_text(row, "case", check->label);
	bench_put_count(row, "clients", load->in_flight);
	if (load->rate > 0) {
		bench_put_number(row, "offered_per_second", load->rate, 0);
	}
	bench_put_text(row, "placement", bench_way_name(policy));
	put_error(row, "latency_error", median_error(&simulated.latency_us, &real->latency_us),
		  &findings->latency);
	put_error(row, "p99_error", median_error(&simulated.tail_us, &real->tail_us),
		  &findings->p99);
	/* A figure that the load or the placement dictates would only flatter it. */
	if (load->rate == 0) {
		put_error(row, "throughput_error", median_error(&simulated.rate, &real->rate),
			  &findings->rate);
	}
	if (policy != NULL && policy != sode_policy_at(SODE_POLICY_DEVICE) &&
	    policy != sode_policy_at(SODE_POLICY_HOST)) {
		put_error(row, "share_error",
			  bench_device_share(&simulated) - bench_device_share(real),
			  &findings->share);
	}
	bench_put_result(row, "real", real);
	bench_put_simulated(row, "simulated", &simulated);
	return 0;
}

static int
check_load(struct check *check, const struct bench_load *load)
{
	struct bench_sim_findings *findings = check->findings;
	int rc;

	if ((rc = bench_sim_calibrate(check->stage, load->seconds, &check->costs)) != 0 ||
	    (rc = bench_stage_set_profile(check->stage, check->profile)) != 0) {
		return rc;
	}
	findings->calibrations[findings->calibration_count++] = check->costs;
	rc = bench_stage_measure(check->stage, check->ways, *load, check->real);
	for (uint32_t way = 0; rc == 0 && way < check->ways->count; way++) {
		rc = check_way(check, load, way);
	}
	return rc;
}

int
bench_sim_check(struct bench_stage *stage, const struct sode_profile *profile,
		const struct bench_ways *ways, double seconds, struct bench_report *report,
		const char *label, struct bench_sim_findings *findings)
{
	static const uint32_t counts[] = {1, 8, BENCH_MAX_IN_FLIGHT};
	struct check check = {stage, profile, ways, report, label, findings, {}, {}};
	struct bench_load load = {.seconds = seconds / 2 / (SPDK_COUNTOF(counts) + 1)};

	for (size_t i = 0; i < SPDK_COUNTOF(counts); i++) {
		int rc;

		load.in_flight = counts[i];
		if ((rc = check_load(&check, &load)) != 0) {
			return rc;
		}
	}
	load.rate = INFINITY;
	for (uint32_t way = 0; way < ways->count; way++) {
		load.rate = fmin(load.rate, OPEN_LOAD * bench_quantile(&check.real[way].rate, 0.5));
	}
	return load.rate >= BENCH_LEAST_REAL_RATE ? check_load(&check, &load) : 0;
}

static void
summarize(struct json_object *summary, const char *name, const struct bench_series *errors)
{
	char key[64];

	if (errors->count > 0) {
		snprintf(key, sizeof(key), "sim_%s_error_median", name);
		bench_put_number(summary, key, bench_quantile(errors, 0.5), 3);
		snprintf(key, sizeof(key), "sim_%s_error_worst", name);
		bench_put_number(summary, key, bench_quantile(errors, 1), 3);
	}
}

/* How much a hop's cost on the reactor varied between the calibrations. */
static double
drift(const struct bench_sim_findings *findings)
{
	struct bench_series series = {.count = findings->calibration_count};

	for (uint32_t i = 0; i < series.count; i++) {
		const struct bench_costs *costs = &findings->calibrations[i];

		series.values[i] =
			costs->reactor_command_ns + costs->hop_ns + costs->reactor_task_ns;
	}
	return (bench_quantile(&series, 1) - bench_quantile(&series, 0)) /
	       fmax(bench_quantile(&series, 0.5), 1);
}

struct bench_costs
bench_sim_conclude(struct bench_report *report, const struct bench_sim_findings *findings)
{
	struct json_object *summary = bench_report_summary(report);

	summarize(summary, "latency", &findings->latency);
	summarize(summary, "throughput", &findings->rate);
	summarize(summary, "p99", &findings->p99);
	summarize(summary, "share", &findings->share);
	bench_put_number(summary, "machine_drift", drift(findings), 3);
	if (drift(findings) > TOLERATED_DRIFT) {
		bench_report_note(
			report,
			"The machine's speed varied by %.0f%% between calibrations, which blurs "
			"the costs and the errors. Run again when it is idle.",
			100 * drift(findings));
	}
	return bench_costs_median(findings->calibrations, findings->calibration_count);
}
