/* SPDX-License-Identifier: BSD-3-Clause */

/* Tying the simulator to this machine: measuring its costs, and then its error. */

#ifndef SODE_BENCH_SIM_CALIBRATE_H
#define SODE_BENCH_SIM_CALIBRATE_H

#include "bench/sim/sim.h"
#include "bench/workload/stage.h"

/* Runs the stage's workload on a device with no media time, for about so many seconds. */
int bench_sim_calibrate(struct bench_stage *stage, double seconds, struct bench_costs *costs);

/* Simulates what a stage runs: one host core, and one reactor that also runs the tasks. */
int bench_sim_stage(const struct bench_stage *stage, const struct bench_costs *costs,
		    const struct sode_policy *policy, const struct bench_load *load,
		    struct bench_result *result);

/* The simulator's relative errors, without their signs, and those of the device's share of hops. */
struct bench_sim_errors {
	struct bench_series latency;
	struct bench_series p99;
	struct bench_series rate;
	struct bench_series share;
};

/*
 * Runs the ways under the stage's profile, for real and simulated, for about so many seconds. It
 * adds to `errors`, and to the report's table "check", with the rows named `label`.
 */
int bench_sim_check(struct bench_stage *stage, const struct bench_costs *costs,
		    const struct bench_ways *ways, double seconds, struct bench_report *report,
		    const char *label, struct bench_sim_errors *errors);

/* Adds the median and the worst of each kind to the report's summary. */
void bench_sim_summarize_errors(struct bench_report *report, const struct bench_sim_errors *errors);

#endif
