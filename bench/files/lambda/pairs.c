/* SPDX-License-Identifier: BSD-3-Clause */

/* Figure 5: two applications at once, each on its own file. */

#include "bench/files/lambda/rows.h"
#include "bench/files/parts.h"
#include "spdk/util.h"

/* The rivals, and then the two that dispatch. */
static const struct lambda_way g_ways[] = {
	{.mode = LAMBDA_BUFFERED}, {.mode = LAMBDA_HOST}, {.mode = LAMBDA_DEVICE},
	{.mode = LAMBDA_PERIODIC}, {.mode = LAMBDA_AUTO},
};

#define RIVALS 3
#define WAYS SPDK_COUNTOF(g_ways)

static const struct bench_table g_table = {
	"figure_5",
	"Figure 5, applications in pairs: ms for a pass",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/app", "Application"},
		{"/beside", "Beside"},
		{"/warmup", "Warm-up"},
		{"/buffered/ms", "Buffered"},
		{"/host/ms", "host"},
		{"/device/ms", "device"},
		{"/periodic/ms", "periodic"},
		{"/auto/ms", "auto"},
		{"/device/lag_percent", "device's lag, %"},
		{},
	},
};

static int
run_pair(struct lambda_stage *stage, const struct lambda_setting *setting,
	 struct lambda_claim *claims)
{
	struct lambda_outcome outcomes[WAYS][LAMBDA_TOGETHER];
	int rc = lambda_compare(stage, setting, g_ways, WAYS, outcomes);

	for (uint32_t place = 0; rc == 0 && place < LAMBDA_TOGETHER; place++) {
		struct json_object *row = lambda_row(stage, &g_table, setting, place);

		bench_put_text(row, "beside", stage->apps[setting->apps[!place]].program->name);
		for (uint32_t way = 0; way < WAYS; way++) {
			lambda_put_outcome(row, lambda_mode_names[g_ways[way].mode],
					   &outcomes[way][place]);
		}
		for (uint32_t i = 0; i < RIVALS; i++) {
			const struct lambda_outcome *rival = &outcomes[i][place];

			lambda_range_add(&claims[i].here,
					 lambda_speedup(&outcomes[RIVALS][place], rival));
			lambda_range_add(&claims[i].by_auto,
					 lambda_speedup(&outcomes[RIVALS + 1][place], rival));
		}
	}
	return rc;
}

static int
figure_5(struct lambda_stage *stage)
{
	struct lambda_claim claims[] = {
		{"Cold: λ over B", .paper = "1.04 to 2.19"},
		{"Cold: λ over K", .paper = "1.05 to 2.02"},
		{"Cold: λ over D", .paper = "0.94 to 2.07"},
		{"Warm: λ over B", .paper = "1.06 to 3.14"},
		{"Warm: λ over K", .paper = "1.19 to 3.07"},
		{"Warm: λ over D", .paper = "1.02 to 2.42"},
	};
	int rc = 0;

	for (enum lambda_warmup warmup = LAMBDA_COLD; warmup <= LAMBDA_SEQUENTIAL; warmup++) {
		for (enum lambda_app_id a = 0; a < LAMBDA_APPS; a++) {
			for (enum lambda_app_id b = a + 1; rc == 0 && b < LAMBDA_APPS; b++) {
				rc = run_pair(stage,
					      &(struct lambda_setting){
						      {a, b}, .app_count = 2, .warmup = warmup},
					      &claims[(size_t)warmup * RIVALS]);
			}
		}
	}
	if (rc == 0) {
		lambda_report_claims(stage, "5", claims, SPDK_COUNTOF(claims));
	}
	return rc;
}

int
bench_files_figure_5(const struct bench_context *context)
{
	return lambda_perform(
		context, &(struct lambda_needs){LAMBDA_ALL_APPS, .halved = true, .warms = true},
		figure_5);
}
