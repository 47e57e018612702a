/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/kv/compare.h"

/* The share of a cell's time that goes to tuning, beside its own. */
#define TUNING_SHARE 0.4

/* A row's two cells. */
enum cell {
	CELL_LATENCY,
	CELL_THROUGHPUT,
	CELLS,
};

enum side {
	SIDE_PLAIN,
	SIDE_SODE,
	SIDES,
};

static const char *const g_cell_names[CELLS] = {"latency", "throughput"};
static const uint32_t g_in_flight[CELLS] = {1, 32};

static const struct bench_column g_columns[] = {
	{"/transport", "Link"},
	{"/case", "Case"},
	{"/latency/plain/median_us", "Plain µs"},
	{"/latency/sode/median_us", "Chain µs"},
	{"/latency/gain", "Gain"},
	{"/throughput/plain/thousands_per_second", "Plain k/s"},
	{"/throughput/sode/thousands_per_second", "Chain k/s"},
	{"/throughput/gain", "Gain"},
	{"/throughput/plain/wire_bytes", "Plain bytes"},
	{"/throughput/sode/wire_bytes", "Chain bytes"},
	{"/throughput/sode/device_hops_percent", "% on device"},
	{},
};

const struct bench_table bench_kv_lookups = {"lookups", "Lookups at depth 5", BENCH_MEASURED,
					     g_columns};
const struct bench_table bench_kv_depths = {"depths", "Depths", BENCH_MEASURED, g_columns};
const struct bench_table bench_kv_ranges = {"ranges", "Ranges at depth 5", BENCH_MEASURED,
					    g_columns};
const struct bench_table bench_kv_placements = {"placements", "Placements at depth 5",
						BENCH_MEASURED, g_columns};

static const struct bench_table g_tails = {
	"tails",
	"Tails of the summary's lookups, in µs",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/transport", "Link"},
		{"/in_flight", "In flight"},
		{"/plain/p99_us", "Plain p99"},
		{"/sode/p99_us", "Chain p99"},
		{"/plain/p999_us", "Plain p99.9"},
		{"/sode/p999_us", "Chain p99.9"},
		{"/gain_p25", "Gain, lower quartile"},
		{"/gain_p75", "Upper"},
		{"/plain/queue_pair", "Plain tuning"},
		{"/plain/completion_batch", "Batch"},
		{},
	},
};

static const struct bench_table g_reads = {
	"plain_reads",
	"One plain read of 512 bytes, bare and through the SODE bdev",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/transport", "Link"},
		{"/latency/plain/median_us", "Bare µs"},
		{"/latency/sode/median_us", "Through µs"},
		{"/latency/gain", "Relative speed"},
		{"/throughput/plain/thousands_per_second", "Bare k/s"},
		{"/throughput/sode/thousands_per_second", "Through k/s"},
		{"/throughput/gain", "Relative speed"},
		{},
	},
};

static struct bench_load
load_of(const struct bench_kv_pair *pair, enum cell cell, bool headline)
{
	return (struct bench_load){
		.in_flight = g_in_flight[cell],
		.seconds = pair->context->quick ? (headline ? 1.2 : 0.1) : (headline ? 5 : 0.7),
	};
}

static int
tune(struct bench_variant *plain, struct bench_load load)
{
	load.seconds *= TUNING_SHARE;
	return bench_tune(plain, bench_plain_tunings(load.in_flight), &load);
}

static int
measure(const struct bench_kv_pair *pair, struct bench_load load, struct bench_result *results)
{
	struct bench_variant *variants[SIDES] = {pair->baseline, pair->sode};
	int rc = tune(pair->baseline, load);

	return rc != 0 ? rc : bench_measure(variants, SIDES, &load, results);
}

/* Above 1 where SODE's side is the quicker. */
static double
gain(const struct bench_result *results, enum cell cell, double q)
{
	const struct bench_result *plain = &results[SIDE_PLAIN], *sode = &results[SIDE_SODE];

	return cell == CELL_LATENCY ? bench_ratio_quantile(&plain->latency_us, &sode->latency_us, q)
				    : bench_ratio_quantile(&sode->rate, &plain->rate, q);
}

static void
put_cell(struct json_object *object, const struct bench_kv_pair *pair, enum cell cell,
	 const struct bench_result *results)
{
	bench_put_count(object, "in_flight", g_in_flight[cell]);
	bench_put_number(object, "gain", gain(results, cell, 0.5), 2);
	bench_put_number(object, "gain_p25", gain(results, cell, 0.25), 2);
	bench_put_number(object, "gain_p75", gain(results, cell, 0.75), 2);
	bench_plain_put_tuning(&pair->rig->bare, pair->baseline->tuning,
			       bench_put_result(object, "plain", &results[SIDE_PLAIN]));
	bench_put_result(object, "sode", &results[SIDE_SODE]);
}

static struct json_object *
add_row(const struct bench_kv_pair *pair, const struct bench_table *table)
{
	struct json_object *row = bench_report_row(pair->context->report, table);

	bench_put_text(row, "transport", bench_transport_names[pair->rig->transport]);
	return row;
}

static void
put_headline(const struct bench_kv_pair *pair, enum cell cell, const struct bench_result *results)
{
	char name[64];

	snprintf(name, sizeof(name), "%s_%s_gain", bench_transport_names[pair->rig->transport],
		 g_cell_names[cell]);
	bench_put_number(bench_report_summary(pair->context->report), name,
			 gain(results, cell, 0.5), 2);
	put_cell(add_row(pair, &g_tails), pair, cell, results);
}

int
bench_kv_compare(const struct bench_kv_pair *pair, const struct bench_table *table,
		 const char *label, bool headline)
{
	struct json_object *row = add_row(pair, table);
	struct bench_result results[SIDES];

	bench_put_text(row, "case", label);
	for (enum cell cell = 0; cell < CELLS; cell++) {
		int rc = measure(pair, load_of(pair, cell, headline), results);

		if (rc != 0) {
			return rc;
		}
		put_cell(bench_put_object(row, g_cell_names[cell]), pair, cell, results);
		if (headline) {
			put_headline(pair, cell, results);
		}
	}
	return 0;
}

int
bench_kv_compare_reads(const struct bench_kv_pair *pair)
{
	struct json_object *row = add_row(pair, &g_reads);
	struct bench_result results[SIDES];

	for (enum cell cell = 0; cell < CELLS; cell++) {
		struct bench_load load = load_of(pair, cell, false);
		int rc;

		if ((rc = tune(pair->sode, load)) != 0 ||
		    (rc = measure(pair, load, results)) != 0) {
			return rc;
		}
		put_cell(bench_put_object(row, g_cell_names[cell]), pair, cell, results);
	}
	return 0;
}
