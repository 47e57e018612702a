/* SPDX-License-Identifier: BSD-3-Clause */

/* How closely the emulated device keeps to its profile. */

#include "bench/dispatch/dispatch.h"
#include "bench/dispatch/reads.h"
#include "spdk/string.h"
#include "spdk/util.h"

/*
 * The media gets as many units as give at most one 4 KiB read in this time, which one reactor can
 * serve. They are a power of two, so that the reads visit each equally.
 */
#define SATURATED_NS 3200
#define LINK_MB_PER_S 1000

static const uint32_t g_media_ns[] = {3200, 12000, 32000, 80000};

static const struct bench_table g_model = {
	"model",
	"Plain reads against the model, over vfio-user",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/case", "Case"},
		{"/media_us", "Media µs"},
		{"/expected", "Expected"},
		{"/measured", "Measured"},
		{"/error", "Error"},
		{"/reads/lag_percent", "Lag %"},
		{},
	},
};

static const struct bench_table g_floor = {
	"floor",
	"A lookup against six media times and an empty round trip, in µs",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/round_trip/median_us", "Round trip"},
		{"/lookup/median_us", "Lookup"},
		{"/ratio", "Ratio"},
		{"/lookup/lag_percent", "Lag %"},
		{},
	},
};

static struct bench_load
load_of(struct bench_dispatch *run, uint32_t in_flight)
{
	return (struct bench_load){.in_flight = in_flight,
				   .seconds = run->context->quick ? 0.25 : 1,
				   .emulator = run->rig.conn};
}

static void
describe(struct bench_reads *reads, uint32_t media_ns, uint32_t units, const char *link)
{
	snprintf(reads->profile, sizeof(reads->profile),
		 "{\"media\": {\"units\": %u, \"read\": {\"chunk_ns\": %u}}, \"link\": {%s},"
		 " \"processors\": {\"count\": 1}}",
		 units, media_ns, link);
}

static void
add_row(struct bench_dispatch *run, const char *label, uint32_t media_ns, double expected,
	const struct bench_series *measured, const struct bench_result *result)
{
	struct json_object *row = bench_report_row(run->context->report, &g_model);
	struct bench_estimate estimate = bench_median(measured);
	double error = fabs(estimate.median / expected - 1);

	bench_put_text(row, "case", label);
	bench_put_number(row, "media_us", media_ns / 1e3, 1);
	bench_put_number(row, "expected", expected, 2);
	bench_put_estimate(row, "measured", estimate, 2);
	bench_put_number(row, "error", error, 3);
	bench_put_result(row, "reads", result);
	bench_report_keep_most(run->context->report, "model_error", error);
}

static int
check_latency(struct bench_dispatch *run, struct bench_reads reads[2], uint32_t media_ns)
{
	struct bench_variant *variants[] = {&reads[0].variant, &reads[1].variant};
	struct bench_load load = load_of(run, 1);
	struct bench_result results[2];
	struct bench_series added;
	int rc;

	describe(&reads[0], 0, 1, "");
	describe(&reads[1], media_ns, 1, "");
	reads[0].len = reads[1].len = BENCH_BLOCK_SIZE;
	rc = bench_measure(variants, 2, &load, results);
	if (rc != 0) {
		return rc;
	}
	added = results[1].latency_us;
	for (uint32_t i = 0; i < added.count; i++) {
		added.values[i] -= results[0].latency_us.values[i];
	}
	add_row(run, "added latency, µs", media_ns, media_ns / 1e3, &added, &results[1]);
	return 0;
}

static int
check_bandwidth(struct bench_dispatch *run, struct bench_reads *reads, uint32_t media_ns,
		bool limit_link)
{
	struct bench_variant *variant = &reads->variant;
	struct bench_load load = load_of(run, BENCH_MAX_IN_FLIGHT);
	uint32_t units = 1U << spdk_u32log2(media_ns / SATURATED_NS);
	double expected = limit_link ? LINK_MB_PER_S : 1e3 * units * BENCH_READS_MAX_LEN / media_ns;
	struct bench_result result;
	struct bench_series mb_per_s;
	int rc;

	describe(reads, media_ns, units,
		 limit_link ? "\"mb_per_s\": " SPDK_STRINGIFY(LINK_MB_PER_S) : "");
	reads->len = BENCH_READS_MAX_LEN;
	reads->next_address = 0;
	load.seconds /= 2;
	rc = bench_measure(&variant, 1, &load, &result);
	if (rc != 0) {
		return rc;
	}
	mb_per_s = result.rate;
	for (uint32_t i = 0; i < mb_per_s.count; i++) {
		mb_per_s.values[i] *= BENCH_READS_MAX_LEN / 1e6;
	}
	add_row(run, limit_link ? "the link's MB/s" : "the media's MB/s", media_ns, expected,
		&mb_per_s, &result);
	return 0;
}

int
bench_dispatch_model(struct bench_dispatch *run)
{
	struct bench_reads reads[2] = {{.rig = &run->rig, .plain = &run->rig.through},
				       {.rig = &run->rig, .plain = &run->rig.through}};
	int rc;

	if ((rc = bench_rig_connect(&run->rig)) == 0 && (rc = bench_reads_open(&reads[0])) == 0 &&
	    (rc = bench_reads_open(&reads[1])) == 0) {
		rc = check_bandwidth(run, reads, g_media_ns[0], true);
	}
	for (size_t i = 0; rc == 0 && i < SPDK_COUNTOF(g_media_ns); i++) {
		if ((rc = check_bandwidth(run, reads, g_media_ns[i], false)) == 0) {
			rc = check_latency(run, reads, g_media_ns[i]);
		}
	}
	bench_reads_close(&reads[0]);
	bench_reads_close(&reads[1]);
	return rc != 0 ? rc : bench_rig_set_profile(&run->rig, NULL);
}

static void
report_floor(struct bench_dispatch *run, const struct bench_result *read,
	     const struct bench_result *lookup)
{
	struct json_object *row = bench_report_row(run->context->report, &g_floor);
	struct bench_series floor = read->latency_us;
	struct bench_estimate ratio;

	for (uint32_t i = 0; i < floor.count; i++) {
		floor.values[i] += BENCH_LOOKUP_HOPS * BENCH_MEDIA_NS / 1e3;
	}
	ratio = bench_ratio_median(&lookup->latency_us, &floor);
	bench_put_estimate(row, "ratio", ratio, 3);
	bench_put_result(row, "round_trip", read);
	bench_put_result(row, "lookup", lookup);
	bench_report_keep_most(run->context->report, "floor_ratio", ratio.median);
}

/* The round trip is to the bare RAM disk, which is the quickest there is. */
int
bench_dispatch_floor(struct bench_dispatch *run)
{
	struct bench_reads reads = {
		.rig = &run->rig, .plain = &run->rig.bare, .len = BENCH_BLOCK_SIZE};
	struct bench_variant *variants[] = {&reads.variant, run->clients[BENCH_AUTO]};
	struct bench_load load = load_of(run, 1);
	struct bench_result results[2];
	int rc;

	bench_client_set(variants[1], &run->lookups.light, NULL);
	if ((rc = bench_reads_open(&reads)) == 0 && (rc = bench_dispatch_emulate(run, 4, 1)) == 0 &&
	    (rc = bench_measure(variants, 2, &load, results)) == 0) {
		report_floor(run, &results[0], &results[1]);
	}
	bench_reads_close(&reads);
	return rc;
}
