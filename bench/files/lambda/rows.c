/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/files/lambda/rows.h"

#include "spdk/stdinc.h"

const struct bench_column lambda_mode_columns[] = {
	{"/app", "Application"},
	{"/warmup", "Warm-up"},
	{"/file_mib", "File, MiB"},
	{"/chunk_kib", "Chunk, KiB"},
	{"/threads", "Threads"},
	{"/buffered/cached_percent", "Cached, %"},
	{"/buffered/ms", "Buffered"},
	{"/direct/ms", "Direct"},
	{"/mmap/ms", "mmap"},
	{"/host/ms", "host"},
	{"/device/ms", "device"},
	{"/periodic/ms", "periodic"},
	{"/auto/ms", "auto"},
	{"/auto/device_percent", "auto on device, %"},
	{"/device/lag_percent", "device's lag, %"},
	{},
};

static const struct bench_table g_claims = {
	"claims",
	"λ-IO's claims, as ratios",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/figure", "Figure"},
		{"/claim", "Claim"},
		{"/paper", "Paper"},
		{"/here/text", "Here"},
		{"/auto/text", "With auto for λ"},
		{},
	},
};

struct json_object *
lambda_row(const struct lambda_stage *stage, const struct bench_table *table,
	   const struct lambda_setting *setting, uint32_t place)
{
	struct json_object *row = bench_report_row(stage->context->report, table);
	const struct lambda_app *app = &stage->apps[setting->apps[place]];

	bench_put_text(row, "app", app->program->name);
	bench_put_text(row, "warmup", lambda_warmup_names[setting->warmup]);
	bench_put_count(row, "file_mib", app->size / BENCH_MIB);
	bench_put_count(row, "chunk_kib", app->chunk >> 10);
	bench_put_count(row, "threads", lambda_threads(setting));
	return row;
}

struct json_object *
lambda_put_outcome(struct json_object *row, const char *key, const struct lambda_outcome *outcome)
{
	struct json_object *object = bench_put_object(row, key);

	bench_put_number(object, "ms", 1e3 * bench_quantile(&outcome->seconds, 0.5), 1);
	bench_put_number(object, "least_ms", 1e3 * bench_quantile(&outcome->seconds, 0), 1);
	bench_put_number(object, "most_ms", 1e3 * bench_quantile(&outcome->seconds, 1), 1);
	bench_put_number(object, "compute_ms", 1e3 * bench_quantile(&outcome->compute_seconds, 0.5),
			 1);
	bench_put_number(object, "device_percent", outcome->device_percent, 0);
	bench_put_number(object, "cached_percent", outcome->cached_percent, 0);
	bench_put_number(object, "lag_percent", outcome->lag_percent, 0);
	bench_put_count(object, "threads", outcome->threads);
	bench_put_count(object, "rounds", outcome->seconds.count);
	bench_put_count(object, "chunks_checked", outcome->chunks_checked);
	return object;
}

double
lambda_speedup(const struct lambda_outcome *a, const struct lambda_outcome *b)
{
	return bench_ratio_quantile(&b->seconds, &a->seconds, 0.5);
}

void
lambda_range_add(struct lambda_range *range, double value)
{
	range->least = range->count > 0 ? fmin(range->least, value) : value;
	range->most = range->count > 0 ? fmax(range->most, value) : value;
	range->count++;
}

static void
put_range(struct json_object *row, const char *key, const struct lambda_range *range)
{
	struct json_object *object;
	char text[64];

	if (range->count == 0) {
		return;
	}
	snprintf(text, sizeof(text), "%.2f to %.2f", range->least, range->most);
	if (range->count == 1) {
		*strchr(text, ' ') = '\0';
	}
	object = bench_put_object(row, key);
	bench_put_text(object, "text", text);
	bench_put_number(object, "least", range->least, 3);
	bench_put_number(object, "most", range->most, 3);
}

void
lambda_report_claims(const struct lambda_stage *stage, const char *figure,
		     const struct lambda_claim *claims, uint32_t count)
{
	for (const struct lambda_claim *claim = claims; claim < claims + count; claim++) {
		struct json_object *row = bench_report_row(stage->context->report, &g_claims);

		bench_put_text(row, "figure", figure);
		bench_put_text(row, "claim", claim->text);
		bench_put_text(row, "paper", claim->paper);
		put_range(row, "here", &claim->here);
		put_range(row, "auto", &claim->by_auto);
	}
}
