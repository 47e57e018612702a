/* SPDX-License-Identifier: BSD-3-Clause */

/* ZCSD's Figure 2. Each round resets and fills the zone, and then filters it in every way. */

#include <fnmatch.h>

#include "bench/clock.h"
#include "bench/rig.h"
#include "bench/zcsd/zcsd.h"
#include "spdk/util.h"
#include "util/error.h"

/* The paper's. */
#define ZONE_MIB 256
#define ROUNDS 5

#define QUICK_ZONE_MIB 8
#define WARM_UP_SECONDS 60

/* The baselines come first, and always run. */
enum {
	PAPERS_BASELINE,
	BEST_BASELINE,
	BASELINES
};

static const struct zcsd_way g_ways[] = {
	[PAPERS_BASELINE] = {"native/page", zcsd_read, ZCSD_PAGE, .in_flight = 1},
	[BEST_BASELINE] = {"native/pipelined", zcsd_read, ZCSD_LONGEST_READ, .in_flight = 8},
	{"host/interpreter", zcsd_pull, ZCSD_PAGE, 0, "host", ZCSD_INTERPRETER},
	{"host/jit", zcsd_pull, ZCSD_PAGE, 0, "host", ZCSD_JIT},
	{"host/optimised", zcsd_pull, ZCSD_PAGE, 0, "host", ZCSD_OPTIMISER},
	{"device/interpreter", zcsd_pull, ZCSD_PAGE, 0, "device", ZCSD_INTERPRETER},
	{"device/jit", zcsd_pull, ZCSD_PAGE, 0, "device", ZCSD_JIT},
	{"device/optimised", zcsd_pull, ZCSD_PAGE, 0, "device", ZCSD_OPTIMISER},
	{"device/long_reads", zcsd_pull, 32 << 10, 0, "device", ZCSD_OPTIMISER},
	{"auto/optimised", zcsd_pull, ZCSD_PAGE, 0, "auto", ZCSD_OPTIMISER},
	{"auto/long_reads", zcsd_pull, 32 << 10, 0, "auto", ZCSD_OPTIMISER},
	{"device/scan", zcsd_scan, BENCH_MIB, 0, "device", ZCSD_OPTIMISER},
};

#define WAYS SPDK_COUNTOF(g_ways)

static const struct bench_table g_table = {
	"figure_2",
	"Filtering one zone, in ms: the mean, least and most of the rounds",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/way", "Way"},
		{"/read_kib", "KiB a read"},
		{"/reset_ms", "Reset"},
		{"/fill_ms", "Fill"},
		{"/filter_ms", "Filter"},
		{"/filter_least_ms", "Least"},
		{"/filter_most_ms", "Most"},
		{"/filter_ratio", "Filter / native/page"},
		{"/total_ratio", "All three / native/page"},
		{"/pipelined_ratio", "Filter / native/pipelined"},
		{"/instructions", "Instructions"},
		{"/bytes_saved", "Bytes saved"},
		{},
	},
};

struct figures {
	bool wanted;
	struct bench_series filter_ms;
	struct bench_series total_ms;
	struct zcsd_result last;
};

struct run {
	struct zcsd_rig rig;
	struct bench_series reset_ms;
	struct bench_series fill_ms;
	struct figures figures[WAYS];
};

static void
add(struct bench_series *series, double seconds)
{
	series->values[series->count++] = seconds * 1e3;
}

static double
mean(const struct bench_series *series)
{
	double sum = 0;

	for (uint32_t i = 0; i < series->count; i++) {
		sum += series->values[i];
	}
	return sum / series->count;
}

static int
choose_ways(struct run *run, const char *pattern)
{
	bool any = false;

	for (size_t i = 0; i < WAYS; i++) {
		bool matches = fnmatch(pattern, g_ways[i].name, FNM_EXTMATCH) == 0;

		run->figures[i].wanted = matches || i < BASELINES;
		any |= matches;
	}
	return any ? 0 : sode_fail(-EINVAL, "no way matches '%s': try '*/jit'", pattern);
}

static int
run_checked(struct zcsd_rig *rig, const struct zcsd_way *way, struct zcsd_result *result)
{
	int rc;

	*result = (struct zcsd_result){};
	rc = way->run(rig, way, result);
	if (rc == 0 && result->count != rig->count) {
		return sode_fail(-EIO, "wrong answer: %s counted %" PRIu64 ", not %" PRIu64,
				 way->name, result->count, rig->count);
	}
	return rc;
}

/* Touches the disks, and waits for the target's optimiser. */
static int
warm_up(struct run *run)
{
	double deadline = bench_seconds() + WARM_UP_SECONDS;
	int rc = zcsd_rig_fill(&run->rig, 0);

	for (size_t i = BASELINES; rc == 0 && i < WAYS; i++) {
		struct figures *figures = &run->figures[i];

		if (g_ways[i].compiler != ZCSD_OPTIMISER) {
			continue;
		}
		figures->wanted &= run->rig.optimises;
		figures->last.other_compiler = figures->wanted;
		while (rc == 0 && figures->last.other_compiler && bench_seconds() < deadline) {
			rc = run_checked(&run->rig, &g_ways[i], &figures->last);
		}
	}
	return rc;
}

static int
run_round(struct run *run, uint64_t seed)
{
	struct zcsd_rig *rig = &run->rig;
	int rc = zcsd_rig_fill(rig, seed);

	add(&run->reset_ms, rig->reset_seconds);
	add(&run->fill_ms, rig->fill_seconds);
	for (size_t i = 0; rc == 0 && i < WAYS; i++) {
		struct figures *figures = &run->figures[i];
		double start = bench_seconds(), seconds;

		if (!figures->wanted) {
			continue;
		}
		rc = run_checked(rig, &g_ways[i], &figures->last);
		seconds = bench_seconds() - start;
		add(&figures->filter_ms, seconds);
		add(&figures->total_ms, rig->reset_seconds + rig->fill_seconds + seconds);
		if (rc == 0 && figures->last.other_compiler) {
			rc = sode_fail(-EIO, "%s ran in another compiler's code", g_ways[i].name);
		}
	}
	return rc;
}

static void
report_way(const struct run *run, size_t index, struct bench_report *report)
{
	const struct figures *figures = &run->figures[index],
			     *page = &run->figures[PAPERS_BASELINE];
	const struct bench_series *filter_ms = &figures->filter_ms;
	struct json_object *row = bench_report_row(report, &g_table);
	double ratio = bench_ratio_quantile(filter_ms, &page->filter_ms, 0.5);
	char key[64];

	bench_put_text(row, "way", g_ways[index].name);
	bench_put_count(row, "read_kib", g_ways[index].read_size >> 10);
	bench_put_number(row, "reset_ms", mean(&run->reset_ms), 1);
	bench_put_number(row, "fill_ms", mean(&run->fill_ms), 1);
	bench_put_number(row, "filter_ms", mean(filter_ms), 1);
	bench_put_number(row, "filter_least_ms", bench_quantile(filter_ms, 0), 1);
	bench_put_number(row, "filter_most_ms", bench_quantile(filter_ms, 1), 1);
	bench_put_number(row, "filter_ratio", ratio, 2);
	bench_put_number(row, "total_ratio",
			 bench_ratio_quantile(&figures->total_ms, &page->total_ms, 0.5), 2);
	bench_put_number(
		row, "pipelined_ratio",
		bench_ratio_quantile(filter_ms, &run->figures[BEST_BASELINE].filter_ms, 0.5), 2);
	bench_put_number(row, "bytes_saved",
			 (double)run->rig.zone_bytes - (double)figures->last.bytes_moved, 0);
	bench_put_count(row, "answers_checked", filter_ms->count);
	if (index >= BASELINES) {
		bench_put_count(row, "instructions", figures->last.instructions);
		snprintf(key, sizeof(key), "%s_ratio", g_ways[index].name);
		*strchr(key, '/') = '_';
		bench_put_number(bench_report_summary(report), key, ratio, 2);
	}
}

/* Only the first load waits for a proof. Each uses the JIT, whose best time counts. */
static void
report_compile_times(const struct zcsd_rig *rig, struct bench_report *report)
{
	struct json_object *summary = bench_report_summary(report);
	struct sode_program_info info = {.size = sizeof(info)};
	uint64_t prove_ns = 0, jit_ns = UINT64_MAX, optimise_ns = 0;

	for (int i = 0; i < ZCSD_COMPILERS; i++) {
		sode_program_get_info(rig->devices[i].filter, &info);
		prove_ns = spdk_max(prove_ns, info.prove_ns);
		jit_ns = spdk_min(jit_ns, info.jit_ns);
		optimise_ns += info.optimise_ns;
	}
	bench_put_number(summary, "prove_ms", (double)prove_ns / 1e6, 1);
	bench_put_number(summary, "jit_us", (double)jit_ns / 1e3, 0);
	if (rig->optimises) {
		bench_put_number(summary, "optimise_ms", (double)optimise_ns / 1e6, 1);
	} else {
		bench_report_note(report, "This build has no optimiser, so its ways are left out.");
	}
}

int
bench_zcsd(const struct bench_context *context)
{
	static struct run run;
	uint64_t zone_bytes = BENCH_MIB * (context->options.chunks
						   ?: context->quick ? QUICK_ZONE_MIB
								     : ZONE_MIB);
	int rc = choose_ways(&run, context->options.cells ?: "*");

	if (rc != 0 || context->dry_run) {
		return rc;
	}
	rc = zcsd_rig_start(&run.rig, context, zone_bytes) ?: warm_up(&run);
	for (int round = 1; rc == 0 && round <= ROUNDS; round++) {
		rc = run_round(&run, round);
	}
	if (rc == 0) {
		for (size_t i = 0; i < WAYS; i++) {
			if (run.figures[i].wanted) {
				report_way(&run, i, context->report);
			}
		}
		report_compile_times(&run.rig, context->report);
		bench_report_note(
			context->report,
			"A zone of %llu MiB on a RAM disk, over %s, in %d rounds. A ratio is "
			"the median of the rounds' ratios, and less is faster.",
			zone_bytes / BENCH_MIB,
			bench_transport_names[context->options.tcp ? BENCH_TCP : BENCH_VFIO],
			ROUNDS);
	}
	return zcsd_rig_stop(&run.rig, rc);
}
