/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/workload/choice.h"

#include "bench/kv/workload.h"
#include "spdk/util.h"

#define DEMONSTRATION_DEPTH 6

const struct bench_column bench_comparison_columns[] = {
	{"/clients", "Clients"},
	{"/offered_per_second", "Offered /s"},
	{"/placement", "Placement"},
	{"/result/median_us", "Median µs"},
	{"/result/p99_us", "p99 µs"},
	{"/result/thousands_per_second", "Thousands /s"},
	{"/latency_gain", "Latency gain"},
	{"/throughput_gain", "Rate gain"},
	{"/result/device_hops_percent", "On device %"},
	{"/result/lag_percent", "Lag %"},
	{},
};

int
bench_choose_workload(const struct bench_context *context, struct bench_workload *workload)
{
	const struct bench_options *options = &context->options;
	int rc;

	if (options->program == NULL) {
		bench_report_note(context->report,
				  "A demonstration: gets of random keys in a BPF-KV tree of depth "
				  "%d. Name PROGRAM FILE REQUESTS to use your own.",
				  DEMONSTRATION_DEPTH);
		rc = bench_kv_workload(workload, DEMONSTRATION_DEPTH, 0, context->quick);
	} else if ((rc = bench_workload_open(workload, options->program, options->entry)) == 0 &&
		   (rc = bench_workload_open_file(workload, options->file)) == 0 &&
		   (rc = bench_workload_read_requests(workload, options->requests)) == 0) {
		rc = bench_workload_run_reference(workload);
	}
	if (rc == 0) {
		bench_report_note(context->report,
				  "There are %" PRIu64
				  " requests, of %.1f hops each. A hop's tasks "
				  "took %.0f ns in the reference run.",
				  workload->totals.requests,
				  (double)workload->totals.hops / workload->totals.requests,
				  bench_workload_task_ns(workload));
	}
	return rc;
}

uint32_t
bench_choose_loads(const struct bench_options *options, const struct bench_list *closed,
		   uint32_t open, struct bench_load loads[BENCH_MAX_LIST * BENCH_MAX_LIST])
{
	struct bench_list clients = options->clients;
	uint32_t count = 0;

	if (clients.count == 0) {
		clients = options->rates.count > 0 ? (struct bench_list){1, {open}} : *closed;
	}
	for (uint32_t i = 0; i < clients.count; i++) {
		for (uint32_t j = 0; j < spdk_max(options->rates.count, 1); j++) {
			loads[count++] = (struct bench_load){.in_flight = clients.values[i],
							     .rate = options->rates.values[j]};
		}
	}
	return count;
}

static struct bench_estimate
gain(const char *kind, const struct bench_result *plain, const struct bench_result *result)
{
	return strcmp(kind, "latency") == 0
		       ? bench_ratio_median(&plain->latency_us, &result->latency_us)
		       : bench_ratio_median(&result->rate, &plain->rate);
}

void
bench_report_comparison(struct bench_report *report, const struct bench_table *table,
			const struct bench_ways *ways, const struct bench_load *load,
			const struct bench_result *results)
{
	for (uint32_t i = 0; i < ways->count; i++) {
		struct bench_estimate latency = gain("latency", &results[0], &results[i]);
		struct bench_estimate rate = gain("throughput", &results[0], &results[i]);
		struct json_object *row = bench_report_row(report, table);

		bench_put_count(row, "clients", load->in_flight);
		if (load->rate > 0) {
			bench_put_number(row, "offered_per_second", load->rate, 0);
		}
		bench_put_text(row, "placement", bench_way_name(ways->policies[i]));
		if (table->source == BENCH_SIMULATED) {
			bench_put_number(row, "latency_gain", latency.median, 2);
			bench_put_number(row, "throughput_gain", rate.median, 2);
			bench_put_simulated(row, "result", &results[i]);
		} else {
			bench_put_estimate(row, "latency_gain", latency, 2);
			bench_put_estimate(row, "throughput_gain", rate, 2);
			bench_put_result(row, "result", &results[i]);
		}
	}
}

void
bench_summarize(struct bench_report *report, const char *kind, const struct bench_ways *ways,
		const struct bench_result *results)
{
	for (uint32_t i = 1; i < ways->count; i++) {
		char key[64];

		snprintf(key, sizeof(key), "%s_%s_gain", ways->policies[i]->name, kind);
		bench_put_number(bench_report_summary(report), key,
				 gain(kind, &results[0], &results[i]).median, 2);
	}
}
