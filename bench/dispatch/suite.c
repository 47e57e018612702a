/* SPDX-License-Identifier: BSD-3-Clause */

/* The dispatch suite: a target for each transport, and what runs on it. */

#include <err.h>

#include "bench/dispatch/dispatch.h"
#include "spdk/util.h"
#include "util/error.h"

#define HEAVY_US 2.0
#define TRIAL_STEPS 2000
/* For the tree of pages. */
#define OTHER_FILES (8 * BENCH_MIB)

int
bench_dispatch_emulate(struct bench_dispatch *run, uint32_t processors, double slowdown)
{
	char profile[256];

	snprintf(profile, sizeof(profile),
		 "{\"media\": {\"read\": {\"delay_ns\": %d}},"
		 " \"processors\": {\"count\": %u, \"slowdown\": %g}}",
		 BENCH_MEDIA_NS, processors, slowdown);
	return bench_rig_set_profile(&run->rig, profile);
}

int
bench_dispatch_time(struct bench_dispatch *run, const struct bench_work *a,
		    const struct bench_work *b, const char *placement, double *us)
{
	const struct bench_load load = {.in_flight = 1, .seconds = 0.2, .round_seconds = 0.005};
	struct bench_result results[2];
	int rc;

	bench_client_set(run->clients[0], a, placement);
	bench_client_set(run->clients[1], b, placement);
	if ((rc = bench_rig_set_profile(&run->rig, NULL)) == 0 &&
	    (rc = bench_measure(run->clients, 2, &load, results)) == 0) {
		*us = bench_quantile(&results[1].latency_us, 0.5) -
		      bench_quantile(&results[0].latency_us, 0.5);
	}
	return rc;
}

/* Finds the steps that take HEAVY_US on this machine. */
static int
weigh_heavy(struct bench_dispatch *run, uint32_t *steps)
{
	struct bench_heavy none = run->lookups.heavy, trial = none;
	double us = 0;
	int rc;

	bench_heavy_set_steps(&none, 0);
	bench_heavy_set_steps(&trial, TRIAL_STEPS);
	rc = bench_dispatch_time(run, &none.work, &trial.work, "host", &us);
	*steps = TRIAL_STEPS * HEAVY_US * BENCH_LOOKUP_HOPS / spdk_max(us, 1);
	bench_report_note(run->context->report,
			  "The heavy program is the light one with %u steps of a generator at each "
			  "hop, which take %.1f µs on this host.",
			  *steps, HEAVY_US);
	return rc;
}

static int
run_parts(struct bench_dispatch *run, uint32_t *heavy_steps)
{
	bool vfio = run->rig.transport == BENCH_VFIO;
	bool all = run->context->options.cells == NULL;
	int rc;

	if ((all && vfio && (rc = bench_dispatch_model(run)) != 0) ||
	    (rc = bench_rig_mount(&run->rig)) != 0 ||
	    (rc = bench_lookups_open(&run->lookups, &run->rig)) != 0) {
		return rc;
	}
	for (int i = 0; rc == 0 && i < BENCH_POLICIES; i++) {
		rc = bench_client_create(&run->rig, &run->clients[i]);
	}
	if (rc != 0 || (vfio && (rc = weigh_heavy(run, heavy_steps)) != 0)) {
		return rc;
	}
	if (all && vfio &&
	    ((rc = bench_dispatch_floor(run)) != 0 || (rc = bench_dispatch_parallel(run)) != 0)) {
		return rc;
	}
	bench_heavy_set_steps(&run->lookups.heavy, *heavy_steps);
	/* The threads come last, since the target goes on polling the queue pairs that they leave.
	 */
	if ((rc = bench_dispatch_cells(run)) != 0 ||
	    (all && (rc = bench_dispatch_threads(run)) != 0)) {
		return rc;
	}
	return bench_rig_report_memory(&run->rig, run->context->report, "dispatch");
}

static int
run_transport(const struct bench_context *context, enum bench_transport transport,
	      uint32_t *heavy_steps)
{
	struct bench_dispatch run = {.context = context};
	struct bench_rig_opts opts = {.transport = transport, .no_optimiser = true};
	int rc;

	warnx("dispatch over %s", bench_transport_names[transport]);
	bench_lookups_init(&run.lookups);
	if (context->smoke) {
		sode_kv_tree_init(&run.lookups.tree, run.lookups.tree.depth, 1);
	}
	opts.file_bytes = run.lookups.tree.size + OTHER_FILES;
	rc = bench_rig_start(&run.rig, context, &opts);
	if (rc == 0) {
		rc = run_parts(&run, heavy_steps);
	}
	for (int i = 0; i < BENCH_POLICIES; i++) {
		bench_client_free(run.clients[i]);
	}
	bench_lookups_close(&run.lookups);
	return bench_rig_stop(&run.rig, rc);
}

int
bench_dispatch(const struct bench_context *context)
{
	uint32_t heavy_steps = 0;
	int rc = 0;

	if (context->options.cells != NULL && !bench_dispatch_has_cell(context->options.cells)) {
		return sode_fail(-EINVAL,
				 "no cell matches '%s': each is named like tcp/heavy/4/2.5/64",
				 context->options.cells);
	}
	if (context->dry_run) {
		return 0;
	}
	bench_report_note(
		context->report,
		"Every figure is from the client's wall clock. A ratio is the median of "
		"paired rounds, with its 95%% confidence interval in the JSON. A row whose "
		"commands lagged the model by more than %d%% is marked, and still counts.",
		BENCH_LAG_PERCENT);
	if (context->quick && context->options.cells == NULL) {
		bench_report_note(context->report,
				  "A quick run: only a fixed subset of the cells.");
	}
	for (enum bench_transport transport = 0; rc == 0 && transport < BENCH_TRANSPORTS;
	     transport++) {
		rc = run_transport(context, transport, &heavy_steps);
	}
	return rc;
}
