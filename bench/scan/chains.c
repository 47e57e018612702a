/* SPDX-License-Identifier: BSD-3-Clause */

/* Chains' latency beside a running scan, and alone. */

#include "bench/scan/stage.h"
#include "spdk/util.h"

/* An open loop: a closed one would send few chains while it was held up, and hide the hold-up. */
#define CHAINS_PER_SECOND 5000
#define TURN_SECONDS 0.1

/* The scan's placement, with NULL for no scan. */
static const char *const g_placements[] = {NULL, "device", "host", "auto"};

#define CASES SPDK_COUNTOF(g_placements)

static const struct bench_column g_columns[] = {
	{"/transport", "Link"},
	{"/profile", "Profile"},
	{"/program", "Scan"},
	{"/placement", "Its placement"},
	{"/scan_gb_per_s", "Its GB/s"},
	{"/alone/median_us", "Median alone"},
	{"/beside/median_us", "Beside it"},
	{"/alone/turn_p99_us", "p99 alone"},
	{"/beside/turn_p99_us", "Beside it"},
	{"/p99_ratio", "Ratio"},
	{},
};

/* With no profile, and with one. */
static const struct bench_table g_tables[] = {
	{"chains", "BPF-KV gets beside a running scan, in µs", BENCH_MEASURED, g_columns},
	{"emulated_chains", "BPF-KV gets beside a running scan under a profile, in µs",
	 BENCH_EMULATED, g_columns},
};

/* One case's scans, which run only in its chains' turns. */
struct company {
	struct bench_companion companion;
	struct bench_scanner scanner;
	/* Every case's, as an array. */
	struct company *all;
	/* The time that it has been polled for, and the chunks that came meanwhile. */
	uint64_t polled_at;
	uint64_t ticks;
	uint64_t chunks;
};

static int
finish_all(struct company *all)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < CASES; i++) {
		rc = all[i].scanner.queue != NULL ? bench_scanner_finish(&all[i].scanner) : 0;
	}
	return rc;
}

static int
company_prepare(struct bench_companion *companion)
{
	struct company *company = SPDK_CONTAINEROF(companion, struct company, companion);

	company->polled_at = 0;
	return finish_all(company->all);
}

static int
company_poll(struct bench_companion *companion)
{
	struct company *company = SPDK_CONTAINEROF(companion, struct company, companion);
	struct bench_scanner *scanner = &company->scanner;
	uint64_t delivered = scanner->delivered, now;
	int rc;

	if (scanner->queue == NULL) {
		return 0;
	}
	rc = scanner->running > 0 ? sode_poll(scanner->queue) : bench_scanner_start(scanner);
	now = spdk_get_ticks();
	company->ticks += now - (company->polled_at ?: now);
	company->polled_at = now;
	company->chunks += scanner->delivered - delivered;
	return rc;
}

/* One time slice that is lost to another process can set the p99 of all turns together. */
static void
put_chains(struct json_object *row, const char *key, const struct bench_result *result)
{
	bench_put_number(bench_put_result(row, key, result), "turn_p99_us",
			 bench_quantile(&result->tail_us, 0.5), 1);
}

static void
add_row(const struct bench_scan_stage *stage, const struct company *company,
	const struct bench_result *alone, const struct bench_result *beside)
{
	struct bench_report *report = stage->run->context->report;
	struct json_object *row =
		bench_scan_row(report, &g_tables[stage->cell->profile != NULL], stage->cell);
	double seconds = (double)company->ticks / spdk_get_ticks_hz();
	struct bench_estimate ratio = bench_ratio_median(&beside->tail_us, &alone->tail_us);

	bench_put_text(row, "placement", company->scanner.placement);
	bench_put_number(row, "scan_gb_per_s", company->chunks * BENCH_SCAN_CHUNK / seconds / 1e9,
			 2);
	bench_put_count(row, "chunks_checked", company->scanner.totals.chunks);
	put_chains(row, "alone", alone);
	put_chains(row, "beside", beside);
	bench_put_estimate(row, "p99_ratio", ratio, 3);
	bench_report_keep_most(report, "chain_worst_p99", ratio.median);
}

static int
measure(struct bench_scan_stage *stage, struct bench_variant *const *clients, struct company *all)
{
	struct bench_load load = bench_scan_stage_load(stage, 2.8);
	struct bench_result results[CASES];
	int rc;

	load.one_request = false;
	load.in_flight = BENCH_MAX_IN_FLIGHT;
	load.rate = CHAINS_PER_SECOND;
	load.round_seconds = TURN_SECONDS / (stage->run->context->quick ? 4 : 1);
	rc = bench_measure(clients, CASES, &load, results) ?: finish_all(all);
	for (size_t i = 1; rc == 0 && i < CASES; i++) {
		add_row(stage, &all[i], &results[0], &results[i]);
	}
	return rc;
}

int
bench_scan_chains(struct bench_scan_stage *stage)
{
	struct bench_variant *clients[CASES] = {};
	struct company all[CASES] = {};
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < CASES; i++) {
		all[i].companion = (struct bench_companion){company_prepare, company_poll};
		all[i].all = all;
		if ((rc = bench_client_create(&stage->rig, &clients[i])) != 0) {
			break;
		}
		bench_client_set(clients[i], &stage->lookups.light, NULL);
		bench_client_set_companion(clients[i], &all[i].companion);
		if (g_placements[i] != NULL) {
			rc = bench_scan_stage_open_scanner(stage, &all[i].scanner, g_placements[i]);
		}
	}
	rc = rc ?: measure(stage, clients, all);
	for (size_t i = 0; i < CASES; i++) {
		bench_scanner_close(&all[i].scanner);
		bench_client_free(clients[i]);
	}
	return rc;
}
