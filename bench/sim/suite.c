/* SPDX-License-Identifier: BSD-3-Clause */

/* sode_bench sim: a workload on simulated cores, under each placement and as plain reads. */

#include "bench/sim/calibrate.h"
#include "bench/workload/choice.h"
#include "spdk/util.h"

#define DEFAULT_PROFILE "optane-p5800x"
/* The hops that each result is made of, within these counts of requests. */
#define HOPS 400000
#define QUICK_HOPS 40000
#define LEAST_REQUESTS 1000

static const struct bench_table g_table = {
	"placements",
	"Each placement against plain reads",
	BENCH_SIMULATED,
	bench_comparison_columns,
};

static int
compare_all(const struct bench_context *context, struct bench_sim_setup *setup)
{
	static const struct bench_list closed = {4, {1, 12, 64, BENCH_SIM_MAX_CLIENTS}};
	struct bench_ways ways = bench_ways_chosen(&context->options);
	struct bench_load loads[BENCH_MAX_LIST * BENCH_MAX_LIST];
	struct bench_result results[BENCH_MAX_WAYS];
	uint32_t count =
		bench_choose_loads(&context->options, &closed, BENCH_SIM_MAX_CLIENTS, loads);
	int rc;

	for (uint32_t i = 0; i < count; i++) {
		setup->clients = loads[i].in_flight;
		setup->rate = loads[i].rate;
		for (uint32_t way = 0; way < ways.count; way++) {
			setup->policy = ways.policies[way];
			if ((rc = bench_simulate(setup, &results[way])) != 0) {
				return rc;
			}
		}
		bench_report_comparison(context->report, &g_table, &ways, &loads[i], results);
		if (i == 0) {
			bench_summarize(context->report, "latency", &ways, results);
		}
	}
	bench_summarize(context->report, "throughput", &ways, results);
	return 0;
}

static int
measure_costs(const struct bench_context *context, struct bench_sim_setup *setup)
{
	struct bench_ways ways = bench_ways_chosen(&context->options);
	double seconds = context->options.seconds ?: context->quick ? 2 : 12;
	struct bench_sim_findings findings = {};
	struct bench_stage stage;
	int rc;

	if ((rc = bench_stage_start(&stage, context, setup->workload->map->size)) == 0 &&
	    (rc = bench_stage_load(&stage, setup->workload)) == 0 &&
	    (rc = bench_sim_check(&stage, setup->profile, &ways, seconds, context->report,
				  bench_transport_names[stage.rig.transport], &findings)) == 0) {
		setup->costs = bench_sim_conclude(context->report, &findings);
		bench_report_note(context->report,
				  "The costs were measured on this machine, with no media time. An "
				  "error is the simulated figure over the real one, less 1.");
	}
	return bench_stage_stop(&stage, rc);
}

static int
simulate(const struct bench_context *context, struct bench_sim_setup *setup)
{
	const struct bench_workload_totals *totals = &setup->workload->totals;
	uint64_t hops = context->quick ? QUICK_HOPS : HOPS;
	int rc = 0;

	setup->requests = spdk_max(hops * totals->requests / totals->hops, LEAST_REQUESTS);
	bench_report_note(context->report,
			  "The gains are simulated: %u host cores, %u reactors, and %u processors "
			  "with a slowdown of %g.",
			  setup->hosts, setup->reactors, setup->profile->processors.count,
			  setup->profile->processors.slowdown);
	if (context->options.costs != NULL) {
		bench_report_note(context->report, "The costs were stated, so no real run can "
						   "check these results.");
	} else {
		rc = measure_costs(context, setup);
	}
	rc = rc != 0 ? rc : compare_all(context, setup);
	bench_costs_report(&setup->costs, context->report,
			   context->options.costs != NULL ? "stated" : "measured");
	return rc;
}

int
bench_sim(const struct bench_context *context)
{
	const struct bench_options *options = &context->options;
	struct bench_workload workload;
	struct sode_profile profile;
	struct bench_sim_setup setup = {
		.workload = &workload,
		.profile = &profile,
		.hosts = options->hosts ?: BENCH_SIM_HOSTS,
		.reactors = options->reactors ?: BENCH_SIM_REACTORS,
	};
	int rc;

	if ((rc = bench_choose_profile(options->profile ?: DEFAULT_PROFILE, &profile)) != 0 ||
	    (options->costs != NULL &&
	     (rc = bench_costs_load(options->costs, &setup.costs)) != 0)) {
		return rc;
	}
	rc = bench_choose_workload(context, &workload);
	if (rc == 0 && !context->dry_run) {
		rc = simulate(context, &setup);
	}
	bench_workload_close(&workload);
	return rc;
}
