/* SPDX-License-Identifier: BSD-3-Clause */

/* Tying the simulator to this machine: measuring its costs, and then its error. */

#ifndef SODE_BENCH_SIM_CALIBRATE_H
#define SODE_BENCH_SIM_CALIBRATE_H

#include "bench/sim/sim.h"
#include "bench/workload/stage.h"

/* Runs the stage's workload on a device with no media time, for about so many seconds. */
int bench_sim_calibrate(struct bench_stage *stage, double seconds, struct bench_costs *costs);

/* Simulates so many hops of a stage: one host core, and one reactor that also runs the tasks. */
int bench_sim_stage(const struct bench_stage *stage, const struct bench_costs *costs,
		    const struct sode_policy *policy, const struct bench_load *load, uint32_t hops,
		    struct bench_result *result);

/* A calibration for each of a check's four loads, for two profiles. */
#define BENCH_MAX_CALIBRATIONS 8

/* What the checks have found. It starts as zeros. */
struct bench_sim_findings {
	/* Errors without their signs: relative, but for the device's share of hops. */
	struct bench_series latency;
	struct bench_series p99;
	struct bench_series rate;
	struct bench_series share;

	uint32_t calibration_count;
	struct bench_costs calibrations[BENCH_MAX_CALIBRATIONS];
};

/*
 * Runs the ways under a profile, for real and simulated, for about so many seconds. A machine's
 * speed drifts, so each load has a calibration of its own, just before it. It adds to `findings`,
 * and to the report's table "check", with the rows named `label`.
 */
int bench_sim_check(struct bench_stage *stage, const struct sode_profile *profile,
		    const struct bench_ways *ways, double seconds, struct bench_report *report,
		    const char *label, struct bench_sim_findings *findings);

/* Adds the median and the worst errors to the report's summary, and returns the median costs. */
struct bench_costs bench_sim_conclude(struct bench_report *report,
				      const struct bench_sim_findings *findings);

#endif
