/* SPDX-License-Identifier: BSD-3-Clause */

/* The spark suite: which cells run, their interleaved rounds, and their rows. */

#include <err.h>
#include <fnmatch.h>

#include "bench/plots.h"
#include "bench/spark/parts.h"
#include "spdk/util.h"
#include "util/error.h"

#define QUICK_CELLS "gain/Q6"
#define QUICK_SCALE 0.25
#define SMOKE_SCALE 0.01

/* Of one way on one query. */
struct outcome {
	struct bench_series ms;
	/* Of the last round, but with the peaks of all. */
	struct spark_cost cost;
};

static uint32_t
chosen_queries(const struct spark_part *part, const struct bench_context *context)
{
	const char *pattern = context->options.cells ?: context->quick ? QUICK_CELLS : "*";
	uint32_t chosen = 0;

	for (uint32_t query = 1; query <= SPARK_QUERIES; query++) {
		char name[NAME_MAX];

		snprintf(name, sizeof(name), "%s/Q%u", part->table.name, query);
		chosen |= fnmatch(pattern, name, FNM_EXTMATCH) == 0 ? SPARK_Q(query) : 0;
	}
	return chosen & part->queries;
}

static double
scale_of(const struct bench_context *context)
{
	return context->options.scale > 0 ? context->options.scale
	       : context->smoke		  ? SMOKE_SCALE
	       : context->quick		  ? QUICK_SCALE
					  : 1;
}

static uint32_t
rounds_of(const struct spark_part *part, const struct bench_context *context, uint32_t query)
{
	return context->options.rounds
		       ?: !context->smoke && SPARK_HEADLINE & SPARK_Q(query) ? part->rounds
									     : 1;
}

static int
measure(struct spark_stage *stage, uint32_t query, uint32_t rounds, struct outcome *outcomes)
{
	const struct spark_way *ways = stage->setting->ways;
	uint32_t count = 0;

	while (ways[count].key != NULL) {
		count++;
	}
	/* The baselines start last, so that what a new query costs the JVM counts against us. */
	for (uint32_t turn = 0; turn < rounds * count; turn++) {
		uint32_t round = turn / count, place = turn % count;
		uint32_t i = round % 2 == 0 ? count - 1 - place : place;
		struct outcome *outcome = &outcomes[i];
		struct spark_cost cost;
		int rc;

		/* Spark's own reader would take most of the time. */
		if (ways[i].targets == 0 && round > 0) {
			continue;
		}
		if ((rc = spark_stage_run(stage, query, &ways[i], &cost)) != 0) {
			return rc;
		}
		if (stage->context->verbose) {
			warnx("Q%u, %s: %.3f s", query, ways[i].key, cost.seconds);
		}
		outcome->ms.values[outcome->ms.count++] = cost.seconds * 1000;
		cost.jvm = spdk_max(cost.jvm, outcome->cost.jvm);
		cost.python = spdk_max(cost.python, outcome->cost.python);
		outcome->cost = cost;
	}
	return 0;
}

static struct json_object *
put_outcome(struct json_object *row, const char *key, const struct outcome *outcome, bool volumes)
{
	struct json_object *object = bench_put_object(row, key);
	const struct spark_cost *cost = &outcome->cost;

	bench_put_number(object, "ms", bench_quantile(&outcome->ms, 0.5), 0);
	bench_put_number(object, "least_ms", bench_quantile(&outcome->ms, 0), 0);
	bench_put_number(object, "most_ms", bench_quantile(&outcome->ms, 1), 0);
	bench_put_count(object, "answers_checked", outcome->ms.count);
	bench_put_number(object, "scanned_mb", cost->scanned / 1e6, 1);
	if (volumes) {
		bench_put_number(object, "moved_mb", cost->moved / 1e6, 1);
	}
	bench_put_number(object, "lag_percent", 100.0 * cost->lag_ns / cost->emulated_ns, 0);
	bench_put_count(object, "jvm_mib", cost->jvm / BENCH_MIB);
	bench_put_count(object, "python_mib", cost->python / BENCH_MIB);
	return object;
}

static void
report_cell(struct bench_report *report, const struct spark_part *part, uint32_t query,
	    const struct outcome *outcomes)
{
	struct json_object *row = bench_report_row(report, &part->table);
	const struct outcome *outcome = outcomes, *baseline = outcomes;
	char name[8];

	snprintf(name, sizeof(name), "Q%u", query);
	bench_put_text(row, "query", name);
	for (const struct spark_way *way = part->setting.ways; way->key != NULL; way++, outcome++) {
		struct json_object *object =
			put_outcome(row, way->key, outcome, part->setting.storage == SPARK_VOLUMES);
		struct bench_estimate gain;

		if (way->placement == NULL) {
			baseline = outcome;
			continue;
		}
		gain = bench_ratio_median(&baseline->ms, &outcome->ms);
		bench_put_estimate(object, "gain", gain, 2);
		if (part->figure != NULL && SPARK_HEADLINE & SPARK_Q(query)) {
			bench_report_keep_most(report, part->figure, gain.median);
		}
	}
}

/* A run is long, so one that is cut short keeps what it has. */
static int
save(const struct bench_context *context)
{
	char path[PATH_MAX];

	if (context->options.out == NULL) {
		return 0;
	}
	snprintf(path, sizeof(path), "%s/spark.json", context->options.out);
	return bench_report_save(context->report, path);
}

static int
run_cell(const struct spark_part *part, struct spark_stage *stage, uint32_t query)
{
	struct outcome outcomes[SPARK_MAX_WAYS] = {};
	int rc;

	warnx("%s/Q%u", part->table.name, query);
	if ((rc = measure(stage, query, rounds_of(part, stage->context, query), outcomes)) != 0) {
		return rc;
	}
	report_cell(stage->context->report, part, query, outcomes);
	return save(stage->context);
}

static int
run_part(const struct spark_part *part, const struct bench_context *context,
	 struct spark_driver *driver)
{
	struct spark_stage stage = {
		.context = context,
		.driver = driver,
		.setting = &part->setting,
		.scale = scale_of(context),
		.queries = chosen_queries(part, context),
	};
	int rc;

	if (stage.queries == 0) {
		return 0;
	}
	if (part->setting.storage != SPARK_VOLUMES && geteuid() != 0 &&
	    context->options.cells == NULL) {
		bench_report_note(context->report, "%s needs root, and was left out.",
				  part->table.name);
		return 0;
	}
	if ((rc = spark_stage_start(&stage)) == 0 && !context->smoke && !part->fresh) {
		/* Q6 is the shortest. */
		rc = spark_stage_warm_up(
			&stage, stage.queries & SPARK_Q(6) ? 6 : __builtin_ctz(stage.queries));
	}
	for (uint32_t query = 1; rc == 0 && query <= SPARK_QUERIES; query++) {
		rc = stage.queries & SPARK_Q(query) ? run_cell(part, &stage, query) : 0;
	}
	return spark_stage_stop(&stage, rc);
}

static int
check_cells(const struct bench_context *context)
{
	for (const struct spark_part *part = spark_parts; part->queries != 0; part++) {
		if (chosen_queries(part, context) != 0) {
			return 0;
		}
	}
	sode_set_error("no cell matches '%.80s'. They are PART/Qn, and the parts are:",
		       context->options.cells);
	for (const struct spark_part *part = spark_parts; part->queries != 0; part++) {
		sode_set_error("%s %s", sode_last_error(), part->table.name);
	}
	return -EINVAL;
}

int
bench_spark(const struct bench_context *context)
{
	struct json_object *summary = bench_report_summary(context->report);
	const char *out = context->options.out;
	struct spark_driver driver = {};
	int rc = check_cells(context);

	if (rc != 0 || context->dry_run || (out != NULL && (rc = bench_prepare_plots(out)) != 0)) {
		return rc;
	}
	bench_put_number(summary, "scale_factor", scale_of(context), 2);
	rc = spark_driver_start(&driver, context);
	for (const struct spark_part *part = spark_parts; rc == 0 && part->queries != 0; part++) {
		rc = run_part(part, context, &driver);
	}
	bench_report_note(context->report, "CPUs: %u for Spark, and %u for targets.",
			  driver.cpu_count - driver.target_cpus, driver.target_cpus);
	if ((rc = spark_driver_stop(&driver, rc)) != 0 || out == NULL) {
		return rc;
	}
	return bench_plot(context->report, out, "spark", "files/plot_lambda.py");
}
