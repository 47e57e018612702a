/* SPDX-License-Identifier: BSD-3-Clause */

/* Figure 8: the period and the length of the paper's profiling. */

#include "bench/files/lambda/rows.h"
#include "bench/files/parts.h"
#include "spdk/util.h"

/* A file of the usual size is then 2,048 requests, as the paper's is. */
#define CHUNK (64U << 10)

static const struct lambda_way g_ways[] = {
	{LAMBDA_PERIODIC, 50, 5},    {LAMBDA_PERIODIC, 100, 5},	 {LAMBDA_PERIODIC, 200, 5},
	{LAMBDA_PERIODIC, 500, 5},   {LAMBDA_PERIODIC, 1000, 5}, {LAMBDA_PERIODIC, 200, 10},
	{LAMBDA_PERIODIC, 200, 20},  {LAMBDA_PERIODIC, 200, 50}, {LAMBDA_PERIODIC, 200, 100},
	{LAMBDA_PERIODIC, 200, 200},
};

/* Indexes into that. */
enum {
	SHORTEST_PERIOD = 0,
	USUAL = 2,
	LONGEST_PERIOD = 4,
	WHOLE_PERIOD = 9,
};

static const struct bench_table g_table = {
	"figure_8",
	"Figure 8, periodic's profiling",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/app", "Application"},
		{"/warmup", "Warm-up"},
		{"/period", "Period"},
		{"/length", "Length"},
		{"/periodic/ms", "ms for a pass"},
		{"/periodic/device_percent", "On the device, %"},
		{},
	},
};

static int
figure_8(struct lambda_stage *stage)
{
	static const struct lambda_setting settings[] = {
		{{LAMBDA_STATS64}, .chunk = CHUNK},
		{{LAMBDA_STATS64}, .chunk = CHUNK, .warmup = LAMBDA_SEQUENTIAL},
		{{LAMBDA_BITMAP}, .chunk = CHUNK},
		{{LAMBDA_BITMAP}, .chunk = CHUNK, .warmup = LAMBDA_SEQUENTIAL},
	};
	struct lambda_claim claims[] = {
		{"A period of 200 over one of 50", .paper = "above 1"},
		{"A period of 1,000 over one of 200", .paper = "about 1"},
		{"A length of 5 over one of 200", .paper = "well above 1"},
	};
	struct lambda_outcome outcomes[SPDK_COUNTOF(g_ways)][LAMBDA_TOGETHER];

	for (size_t i = 0; i < SPDK_COUNTOF(settings); i++) {
		int rc =
			lambda_compare(stage, &settings[i], g_ways, SPDK_COUNTOF(g_ways), outcomes);

		if (rc != 0) {
			return rc;
		}
		for (size_t way = 0; way < SPDK_COUNTOF(g_ways); way++) {
			struct json_object *row = lambda_row(stage, &g_table, &settings[i], 0);

			bench_put_count(row, "period", g_ways[way].profile_period);
			bench_put_count(row, "length", g_ways[way].profile_length);
			lambda_put_outcome(row, "periodic", outcomes[way]);
		}
		lambda_range_add(&claims[0].here,
				 lambda_speedup(outcomes[USUAL], outcomes[SHORTEST_PERIOD]));
		lambda_range_add(&claims[1].here,
				 lambda_speedup(outcomes[LONGEST_PERIOD], outcomes[USUAL]));
		lambda_range_add(&claims[2].here,
				 lambda_speedup(outcomes[USUAL], outcomes[WHOLE_PERIOD]));
	}
	lambda_report_claims(stage, "8", claims, SPDK_COUNTOF(claims));
	return 0;
}

int
bench_files_figure_8(const struct bench_context *context)
{
	struct lambda_needs needs = {1U << LAMBDA_STATS64 | 1U << LAMBDA_BITMAP, .warms = true};

	return lambda_perform(context, &needs, figure_8);
}
