/* SPDX-License-Identifier: BSD-3-Clause */

/* sode_bench run: a workload on a real target, under each placement and as plain reads. */

#include "bench/workload/choice.h"
#include "spdk/util.h"

#define SECONDS_A_LOAD 5
#define QUICK_SECONDS_A_LOAD 1
/* For all loads together. */
#define QUICK_SECONDS 20
/* The part of a load's time again that goes to tuning the plain client. */
#define TUNING_SHARE 0.2

struct run {
	const struct bench_context *context;
	struct bench_stage stage;
	struct bench_ways ways;
	struct bench_result results[BENCH_MAX_WAYS];
	uint64_t checked;
	double worst_lag;
};

static const struct bench_table g_tables[] = {
	{"placements", "Each placement against plain reads", BENCH_MEASURED,
	 bench_comparison_columns},
	{"placements", "Each placement against plain reads", BENCH_EMULATED,
	 bench_comparison_columns},
};

/* An open loop mostly has few requests in flight, where batching only delays them. */
static int
tune_plain(struct run *run, const struct bench_load *load)
{
	struct bench_load trial = {.in_flight = load->rate > 0 ? 1 : load->in_flight,
				   .seconds = load->seconds * TUNING_SHARE};
	struct bench_variant *plain;
	int rc = bench_stage_variant(&run->stage, NULL, &plain);

	return rc != 0 ? rc : bench_tune(plain, bench_plain_tunings(trial.in_flight), &trial);
}

static int
compare(struct run *run, const struct bench_load *load)
{
	int rc;

	if ((rc = tune_plain(run, load)) != 0 ||
	    (rc = bench_stage_measure(&run->stage, &run->ways, *load, run->results)) != 0) {
		return rc;
	}
	bench_report_comparison(run->context->report, &g_tables[run->stage.profile != NULL],
				&run->ways, load, run->results);
	for (uint32_t i = 0; i < run->ways.count; i++) {
		run->checked += run->results[i].checked;
		run->worst_lag = spdk_max(run->worst_lag, bench_lag_percent(&run->results[i]));
	}
	return 0;
}

static int
compare_all(struct run *run)
{
	static const struct bench_list closed = {3, {1, 8, BENCH_MAX_IN_FLIGHT}};
	const struct bench_context *context = run->context;
	struct bench_load loads[BENCH_MAX_LIST * BENCH_MAX_LIST];
	uint32_t count = bench_choose_loads(&context->options, &closed, BENCH_MAX_IN_FLIGHT, loads);
	double seconds = context->quick
				 ? spdk_min(QUICK_SECONDS_A_LOAD, 1.0 * QUICK_SECONDS / count)
				 : SECONDS_A_LOAD;
	int rc;

	for (uint32_t i = 0; i < count; i++) {
		loads[i].seconds =
			context->options.seconds > 0 ? context->options.seconds : seconds;
		if ((rc = compare(run, &loads[i])) != 0) {
			return rc;
		}
		if (i == 0) {
			bench_summarize(context->report, "latency", &run->ways, run->results);
		}
	}
	bench_summarize(context->report, "throughput", &run->ways, run->results);
	bench_put_count(bench_report_summary(context->report), "answers_checked", run->checked);
	if (run->stage.profile != NULL) {
		bench_put_number(bench_report_summary(context->report), "worst_lag_percent",
				 run->worst_lag, 1);
		bench_report_note(
			context->report,
			"A row that lags by more than 5%% describes this machine more than "
			"the profile: try sode_bench sim for it.");
	}
	return 0;
}

static int
run_on_target(struct run *run, const struct bench_workload *workload,
	      const struct sode_profile *profile)
{
	int rc;

	if ((rc = bench_stage_start(&run->stage, run->context, workload->map->size)) == 0 &&
	    (rc = bench_stage_load(&run->stage, workload)) == 0 &&
	    (rc = bench_stage_set_profile(&run->stage, profile)) == 0) {
		rc = compare_all(run);
	}
	return bench_stage_stop(&run->stage, rc);
}

int
bench_run(const struct bench_context *context)
{
	const char *name = context->options.profile;
	struct run run = {.context = context, .ways = bench_ways_chosen(&context->options)};
	struct bench_workload workload;
	struct sode_profile profile;
	int rc;

	if (name != NULL && (rc = bench_choose_profile(name, &profile)) != 0) {
		return rc;
	}
	rc = bench_choose_workload(context, &workload);
	if (rc == 0 && !context->dry_run) {
		rc = run_on_target(&run, &workload, name != NULL ? &profile : NULL);
	}
	bench_workload_close(&workload);
	return rc;
}
