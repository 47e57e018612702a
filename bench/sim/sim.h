/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A discrete-event simulator of clients and an emulating target, with more cores than the machine
 * has. It replays a workload's hops. Placement and the modelled device are the product's own code.
 */

#ifndef SODE_BENCH_SIM_SIM_H
#define SODE_BENCH_SIM_SIM_H

#include "bench/measure.h"
#include "bench/options.h"
#include "bench/sim/costs.h"
#include "bench/workload/workload.h"
#include "model/profile.h"
#include "resubmit/placement.h"

/* The SODE paper's host cores, and its emulator's I/O threads. */
#define BENCH_SIM_HOSTS 12
#define BENCH_SIM_REACTORS 4

struct bench_sim_setup {
	const struct bench_workload *workload;
	const struct sode_profile *profile;
	struct bench_costs costs;

	/* Clients are dealt out to the host's cores, and those to the target's reactors. */
	uint32_t hosts;
	uint32_t reactors;
	/* The reactors also run the tasks, as with no `cpumask`. Else each processor has a core. */
	bool reactors_run_tasks;

	/* NULL for plain reads. */
	const struct sode_policy *policy;
	/* As `in_flight` and `rate` in struct bench_load. */
	uint32_t clients;
	double rate;
	/* How many requests are timed, after a lead-in. */
	uint32_t requests;
};

/* The result has one round. The same setup always gives the same one. */
int bench_simulate(const struct bench_sim_setup *setup, struct bench_result *result);

static inline double
bench_device_share(const struct bench_result *result)
{
	uint64_t hops = result->traffic.device_hops + result->traffic.host_hops;

	return hops > 0 ? (double)result->traffic.device_hops / hops : 0;
}

#endif
