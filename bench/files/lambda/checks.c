/* SPDX-License-Identifier: BSD-3-Clause */

/* Table 4: what the checks cost. No program runs without them here, so native code stands in. */

#include "bench/files/lambda/rows.h"
#include "bench/files/parts.h"
#include "program/program.h"
#include "spdk/util.h"

enum way {
	WAY_NATIVE,
	WAY_HOST,
	WAY_DEVICE,
	WAYS,
};

static const struct lambda_way g_ways[WAYS] = {
	{.mode = LAMBDA_BUFFERED}, {.mode = LAMBDA_HOST}, {.mode = LAMBDA_DEVICE}};

static const struct bench_table g_table = {
	"table_4",
	"Table 4, checked code against native code: ms for a cold pass",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/app", "Application"},
		{"/compiler", "Compiler"},
		{"/buffered/compute_ms", "Native: compute"},
		{"/buffered/ms", "Total"},
		{"/host/compute_ms", "host: compute"},
		{"/host/ms", "Total"},
		{"/device/modelled_compute_ms", "device: compute"},
		{"/device/ms", "Total"},
		{},
	},
};

static int
table_4(struct lambda_stage *stage)
{
	bool jit = stage->rig.target.no_optimiser;
	struct lambda_claim claim = {
		jit ? "The host's compute time over unchecked code's, by uBPF's JIT"
		    : "The host's compute time over unchecked code's, optimised",
		.paper = "1.16 to 1.17",
	};
	struct lambda_outcome outcomes[WAYS][LAMBDA_TOGETHER];

	for (enum lambda_app_id app = LAMBDA_STATS64; app <= LAMBDA_STATS32; app++) {
		struct lambda_setting setting = {.apps = {app}};
		int rc = lambda_compare(stage, &setting, g_ways, WAYS, outcomes);
		struct json_object *row;

		if (rc != 0) {
			return rc;
		}
		row = lambda_row(stage, &g_table, &setting, 0);
		bench_put_text(row, "compiler", jit ? "jit" : "optimised");
		lambda_put_outcome(row, "buffered", outcomes[WAY_NATIVE]);
		lambda_put_outcome(row, "host", outcomes[WAY_HOST]);
		bench_put_number(lambda_put_outcome(row, "device", outcomes[WAY_DEVICE]),
				 "modelled_compute_ms",
				 1e3 * bench_quantile(&outcomes[WAY_DEVICE]->compute_seconds, 0.5) *
					 stage->profile.processors.slowdown,
				 1);
		lambda_range_add(&claim.here,
				 bench_ratio_quantile(&outcomes[WAY_HOST]->compute_seconds,
						      &outcomes[WAY_NATIVE]->compute_seconds, 0.5));
	}
	lambda_report_claims(stage, "Table 4", &claim, 1);
	return 0;
}

int
bench_files_table_4(const struct bench_context *context)
{
	struct lambda_needs needs = {.apps = 1U << LAMBDA_STATS64 | 1U << LAMBDA_STATS32};
	int rc = sode_has_optimiser() ? lambda_perform(context, &needs, table_4) : 0;

	needs.no_optimiser = true;
	return rc ?: lambda_perform(context, &needs, table_4);
}
