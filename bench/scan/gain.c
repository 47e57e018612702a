/* SPDX-License-Identifier: BSD-3-Clause */

/* Scans against plain commands and native code, with no profile. */

#include "bench/scan/stage.h"
#include "bench/scan/stream.h"
#include "spdk/util.h"

#define TUNING_CHUNKS 8

enum side {
	SIDE_PLAIN,
	SIDE_DEVICE,
	SIDE_HOST,
	SIDE_AUTO,
	SIDES,
};

static const char *const g_sides[SIDES] = {"plain", "device", "host", "auto"};

static const struct bench_table g_table = {
	"gains",
	"Scans in GB/s, and over plain commands with native code",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/transport", "Link"},
		{"/program", "Program"},
		{"/plain/gb_per_s", "Plain"},
		{"/device/gb_per_s", "device"},
		{"/host/gb_per_s", "host"},
		{"/auto/gb_per_s", "auto"},
		{"/device/gain", "device's gain"},
		{"/host/gain", "host's"},
		{"/auto/gain", "auto's"},
		{"/device/wire_bytes", "device's wire bytes a MiB"},
		{},
	},
};

struct race {
	struct bench_variant *variants[SIDES];
	/* The baseline's is not used. */
	struct bench_scanner scanners[SIDES];
	struct bench_result results[SIDES];
};

static void
add_row(const struct bench_scan_stage *stage, struct race *race)
{
	struct bench_report *report = stage->run->context->report;
	struct json_object *row = bench_scan_row(report, &g_table, stage->cell);
	const struct bench_result *plain = &race->results[SIDE_PLAIN];

	bench_stream_put_tuning(race->variants[SIDE_PLAIN],
				bench_scan_put_result(stage, row, g_sides[SIDE_PLAIN], plain));
	for (enum side side = SIDE_DEVICE; side < SIDES; side++) {
		const struct bench_result *result = &race->results[side];
		struct json_object *object =
			bench_scan_put_result(stage, row, g_sides[side], result);
		struct bench_estimate gain = bench_ratio_median(&result->rate, &plain->rate);

		bench_scanner_put_totals(&race->scanners[side], object);
		bench_put_estimate(object, "gain", gain, 2);
		if (side == SIDE_DEVICE && strcmp(stage->cell->name, "gain/tcp/stats64") == 0) {
			bench_put_number(bench_report_summary(report), "tcp_gain", gain.median, 2);
		}
	}
}

static int
tune_baseline(struct bench_scan_stage *stage, struct bench_variant *stream)
{
	struct bench_load load = bench_scan_stage_load(stage, 0);
	int rc;

	load.seconds = stage->run->context->quick ? 0.3 : 0.9;
	bench_stream_set_chunks(stream, spdk_min(TUNING_CHUNKS, stage->scan_chunks));
	rc = bench_tune(stream, BENCH_STREAM_TUNINGS, &load);
	bench_stream_set_chunks(stream, stage->scan_chunks);
	return rc;
}

int
bench_scan_gain(struct bench_scan_stage *stage)
{
	bool headline = stage->chosen[0]->program == &bench_scan_programs[0];
	struct bench_load load = bench_scan_stage_load(stage, headline ? 5 : 1.5);
	struct race race = {};
	struct bench_variant **stream = &race.variants[SIDE_PLAIN];
	int rc = bench_stream_create(&stage->rig.bare, stage->chosen[0], stream)
			 ?: tune_baseline(stage, *stream);

	for (enum side side = SIDE_DEVICE; rc == 0 && side < SIDES; side++) {
		race.variants[side] = &race.scanners[side].variant;
		rc = bench_scan_stage_open_scanner(stage, &race.scanners[side], g_sides[side]);
	}
	if (rc == 0 && (rc = bench_measure(race.variants, SIDES, &load, race.results)) == 0) {
		add_row(stage, &race);
	}
	for (enum side side = SIDE_DEVICE; side < SIDES; side++) {
		bench_scanner_close(&race.scanners[side]);
	}
	bench_stream_free(*stream);
	return rc;
}
