/* SPDX-License-Identifier: BSD-3-Clause */

/* Figures 4, 6, 7 and 9: one application at a time, in every mode. */

#include "bench/files/lambda/rows.h"
#include "bench/files/parts.h"
#include "spdk/stdinc.h"
#include "spdk/util.h"

#define TABLE(name, title) {name, title ": ms for a pass", BENCH_EMULATED, lambda_mode_columns}

static const struct bench_table g_figure_4 = TABLE("figure_4", "Figure 4, applications alone");
static const struct bench_table g_figure_6 = TABLE("figure_6", "Figure 6, the file's size");
static const struct bench_table g_figure_7 = TABLE("figure_7", "Figure 7, a random warm-up");
static const struct bench_table g_figure_9a = TABLE("figure_9a", "Figure 9(a), the chunk's size");
static const struct bench_table g_figure_9b = TABLE("figure_9b", "Figure 9(b), threads");

struct race {
	struct lambda_outcome outcomes[LAMBDA_MODES][LAMBDA_TOGETHER];
};

static int
run_race(struct lambda_stage *stage, const struct bench_table *table,
	 const struct lambda_setting *setting, struct race *race)
{
	struct lambda_way ways[LAMBDA_MODES];
	struct json_object *row;
	int rc;

	for (enum lambda_mode mode = 0; mode < LAMBDA_MODES; mode++) {
		ways[mode] = (struct lambda_way){.mode = mode};
	}
	if ((rc = lambda_compare(stage, setting, ways, LAMBDA_MODES, race->outcomes)) != 0) {
		return rc;
	}
	row = lambda_row(stage, table, setting, 0);
	for (enum lambda_mode mode = 0; mode < LAMBDA_MODES; mode++) {
		lambda_put_outcome(row, lambda_mode_names[mode], race->outcomes[mode]);
	}
	return 0;
}

/* Over the fastest of the modes from `first` to `last`. */
static double
speedup(const struct race *race, enum lambda_mode mode, enum lambda_mode first,
	enum lambda_mode last)
{
	double least = INFINITY;

	for (enum lambda_mode rival = first; rival <= last; rival++) {
		least = fmin(least, lambda_speedup(race->outcomes[mode], race->outcomes[rival]));
	}
	return least;
}

static void
claim_mode(struct lambda_claim *claim, const struct race *race, enum lambda_mode mode,
	   enum lambda_mode first, enum lambda_mode last)
{
	lambda_range_add(&claim->here, speedup(race, mode, first, last));
	if (mode == LAMBDA_PERIODIC) {
		lambda_range_add(&claim->by_auto, speedup(race, LAMBDA_AUTO, first, last));
	}
}

static void
claim_over_buffered(struct lambda_claim *claim, const struct race *race, enum lambda_mode mode)
{
	claim_mode(claim, race, mode, LAMBDA_BUFFERED, LAMBDA_BUFFERED);
}

static void
claim_across(struct lambda_claim *claim, const struct race *a, const struct race *b,
	     enum lambda_mode mode)
{
	lambda_range_add(&claim->here, lambda_speedup(a->outcomes[mode], b->outcomes[mode]));
}

/* The readers that the paper finds faster on its device. */
static bool
suits_device(enum lambda_app_id app)
{
	return app != LAMBDA_STATS32 && app != LAMBDA_BITMAP;
}

static int
figure_4(struct lambda_stage *stage)
{
	enum {
		SUITED,
		STATS32,
		BITMAP,
		HOST,
		VANILLA,
		DISPATCH,
		THRASH,
		WARM,
		WARM_BEST
	};
	struct lambda_claim claims[] = {
		[SUITED] = {"Cold: D over B, for Stats64, KNN and Grep", .paper = "1.11 to 1.87"},
		[STATS32] = {"Cold: D over B, for Stats32", .paper = "below 1"},
		[BITMAP] = {"Cold: D over B, for Bitmap", .paper = "1.60"},
		[HOST] = {"Cold reads: K over B", .paper = "about 1"},
		[VANILLA] = {"Cold reads: B over the faster of I and M", .paper = "above 1"},
		[DISPATCH] = {"Cold: λ over the faster of K and D", .paper = "0.95 or more"},
		[THRASH] = {"Reads: B warm over B cold", .paper = "about 1"},
		[WARM] = {"Warm: λ over B, for Stats64, KNN and Grep", .paper = "2.19 to 5.12"},
		[WARM_BEST] = {"Warm: λ over the faster of K and D, for those", .paper = "above 1"},
	};
	struct race cold, warm;

	for (enum lambda_app_id app = 0; app < LAMBDA_APPS; app++) {
		struct lambda_setting setting = {.apps = {app}};
		int rc = run_race(stage, &g_figure_4, &setting, &cold);

		setting.warmup = LAMBDA_SEQUENTIAL;
		if (rc != 0 || (rc = run_race(stage, &g_figure_4, &setting, &warm)) != 0) {
			return rc;
		}
		claim_mode(&claims[DISPATCH], &cold, LAMBDA_PERIODIC, LAMBDA_HOST, LAMBDA_DEVICE);
		if (app == LAMBDA_BITMAP) {
			claim_over_buffered(&claims[BITMAP], &cold, LAMBDA_DEVICE);
			continue;
		}
		claim_over_buffered(&claims[suits_device(app) ? SUITED : STATS32], &cold,
				    LAMBDA_DEVICE);
		claim_over_buffered(&claims[HOST], &cold, LAMBDA_HOST);
		claim_mode(&claims[VANILLA], &cold, LAMBDA_BUFFERED, LAMBDA_DIRECT, LAMBDA_MMAP);
		claim_across(&claims[THRASH], &warm, &cold, LAMBDA_BUFFERED);
		if (suits_device(app)) {
			claim_over_buffered(&claims[WARM], &warm, LAMBDA_PERIODIC);
			claim_mode(&claims[WARM_BEST], &warm, LAMBDA_PERIODIC, LAMBDA_HOST,
				   LAMBDA_DEVICE);
		}
	}
	lambda_report_claims(stage, "4", claims, SPDK_COUNTOF(claims));
	return 0;
}

static int
figure_6(struct lambda_stage *stage)
{
	struct lambda_claim claims[] = {
		{"The file fits in the cache: λ over K", .paper = "about 1"},
		{"It is 1.5 to 2.5 times as large: λ over the fastest other",
		 .paper = "1.28 to 1.60"},
	};
	struct race race;

	for (uint32_t halves = 1; halves <= 5; halves++) {
		struct lambda_setting setting = {.warmup = LAMBDA_SEQUENTIAL,
						 .size = stage->size * halves / 2};
		int rc = run_race(stage, &g_figure_6, &setting, &race);

		if (rc != 0) {
			return rc;
		}
		if (halves == 1) {
			claim_mode(&claims[0], &race, LAMBDA_PERIODIC, LAMBDA_HOST, LAMBDA_HOST);
		} else if (halves > 2) {
			claim_mode(&claims[1], &race, LAMBDA_PERIODIC, LAMBDA_BUFFERED,
				   LAMBDA_DEVICE);
		}
	}
	lambda_report_claims(stage, "6", claims, SPDK_COUNTOF(claims));
	return 0;
}

static int
figure_7(struct lambda_stage *stage)
{
	struct lambda_claim claim = {"Reads: λ over B", .paper = "up to 4.05"};
	struct race race;

	for (enum lambda_app_id app = 0; app < LAMBDA_APPS; app++) {
		int rc = run_race(stage, &g_figure_7,
				  &(struct lambda_setting){{app}, .warmup = LAMBDA_RANDOM}, &race);

		if (rc != 0) {
			return rc;
		}
		if (app != LAMBDA_BITMAP) {
			claim_over_buffered(&claim, &race, LAMBDA_PERIODIC);
		}
	}
	lambda_report_claims(stage, "7", &claim, 1);
	return 0;
}

static int
figure_9(struct lambda_stage *stage)
{
	struct lambda_claim claims[] = {
		{"The largest chunk over the smallest, in every mode but I", .paper = "about 1"},
		{"D with 4 threads over D with 1", .paper = "about 4"},
		{"8 threads over 4, in every mode", .paper = "about 1"},
	};
	/* The paper's sizes are 8 times these. */
	const uint32_t least_chunk = 128 << 10;
	struct race races[5];
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < 5; i++) {
		rc = run_race(stage, &g_figure_9a,
			      &(struct lambda_setting){.chunk = least_chunk << i}, &races[i]);
	}
	for (enum lambda_mode mode = 0; rc == 0 && mode < LAMBDA_AUTO; mode++) {
		if (mode != LAMBDA_DIRECT) {
			claim_across(&claims[0], &races[4], &races[0], mode);
		}
	}
	for (uint32_t i = 0; rc == 0 && i < 4; i++) {
		rc = run_race(stage, &g_figure_9b, &(struct lambda_setting){.threads = 1U << i},
			      &races[i]);
	}
	if (rc != 0) {
		return rc;
	}
	claim_across(&claims[1], &races[2], &races[0], LAMBDA_DEVICE);
	for (enum lambda_mode mode = 0; mode < LAMBDA_AUTO; mode++) {
		claim_across(&claims[2], &races[3], &races[2], mode);
	}
	lambda_report_claims(stage, "9", claims, SPDK_COUNTOF(claims));
	return 0;
}

int
bench_files_figure_4(const struct bench_context *context)
{
	return lambda_perform(context, &(struct lambda_needs){LAMBDA_ALL_APPS, .warms = true},
			      figure_4);
}

int
bench_files_figure_6(const struct bench_context *context)
{
	return lambda_perform(context,
			      &(struct lambda_needs){1U << LAMBDA_STATS64, .sizes = 3,
						     .halved = true, .warms = true},
			      figure_6);
}

int
bench_files_figure_7(const struct bench_context *context)
{
	return lambda_perform(
		context, &(struct lambda_needs){LAMBDA_ALL_APPS, .halved = true, .warms = true},
		figure_7);
}

int
bench_files_figure_9(const struct bench_context *context)
{
	return lambda_perform(context, &(struct lambda_needs){1U << LAMBDA_STATS64, .halved = true},
			      figure_9);
}
