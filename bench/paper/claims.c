/* SPDX-License-Identifier: BSD-3-Clause */

/* The numbers that the paper's text states, beside ours. SODE is the placement `idle`. */

#include "bench/paper/paper.h"
#include "spdk/util.h"

#define BIT(n) (1U << (n))
#define BOTH (BIT(PAPER_READ) | BIT(PAPER_XRP))
#define BOTH_DEPTHS (BIT(PAPER_THREADS_DEPTH_6) | BIT(PAPER_THREADS_DEPTH_3))

struct claim {
	const char *figure;
	const char *what;
	const char *paper;
	/* Bits of enum paper_sweep. */
	uint32_t sweeps;
	enum paper_metric metric;
	/* Bits of the series that `series` is compared with, or 0 for its own value. */
	uint32_t baselines;
	enum paper_series series;
	/* Only this x, or 0 for all. */
	uint32_t x;
	/* Its key in the summary, or NULL. */
	const char *headline;
};

static const struct claim g_claims[] = {
	{"5(a)", "p99 below read's or XRP's", "11.6 to 37.5", BIT(PAPER_THREADS_DEPTH_6), PAPER_P99,
	 BOTH, PAPER_SODE, 0, NULL},
	{"5(b)", "p99.9 below read's or XRP's", "8.2 to 30.1", BIT(PAPER_THREADS_DEPTH_6),
	 PAPER_P999, BOTH, PAPER_SODE, 0, NULL},
	{"5(c)", "p99 below read's or XRP's", "up to 32.3", BIT(PAPER_DEPTHS), PAPER_P99, BOTH,
	 PAPER_SODE, 0, NULL},
	{"5(d)", "mean below XRP's", "grows with depth", BIT(PAPER_DEPTHS), PAPER_MEAN,
	 BIT(PAPER_XRP), PAPER_SODE, 0, NULL},
	{"6(a), 6(b)", "throughput above read's", "55.3 to 121.5", BOTH_DEPTHS, PAPER_RATE,
	 BIT(PAPER_READ), PAPER_SODE, 0, NULL},
	{"6(a), 6(b)", "throughput above XRP's", "16.4 to 38.5", BOTH_DEPTHS, PAPER_RATE,
	 BIT(PAPER_XRP), PAPER_SODE, 0, NULL},
	{"6(c)", "throughput above XRP's", "up to 41", BIT(PAPER_DEPTHS), PAPER_RATE,
	 BIT(PAPER_XRP), PAPER_SODE, 0, "best_gain_over_xrp_percent"},
	{"7(a)", "mean below read's or XRP's", "above 0", BIT(PAPER_RANGES), PAPER_MEAN, BOTH,
	 PAPER_SODE, 0, NULL},
	{"7(b)", "throughput above read's or XRP's", "above 0", BIT(PAPER_RANGES), PAPER_RATE, BOTH,
	 PAPER_SODE, 0, NULL},
	{"8(a)", "throughput above XRP's, 12 threads", "about 10.5", BIT(PAPER_OVERLOAD),
	 PAPER_RATE, BIT(PAPER_XRP), PAPER_SODE, PAPER_THREADS, "open_loop_gain_percent"},
	{"8(a)", "on-device above XRP, 12 threads", "below 0", BIT(PAPER_OVERLOAD), PAPER_RATE,
	 BIT(PAPER_XRP), PAPER_ON_DEVICE, PAPER_THREADS, NULL},
	{"8(b)", "p99 below XRP's, at half load", "about 0", BIT(PAPER_LOAD), PAPER_P99,
	 BIT(PAPER_XRP), PAPER_SODE, 50, NULL},
	{"split", "hops on the device, 1 thread", "most", BIT(PAPER_THREADS_DEPTH_6),
	 PAPER_DEVICE_PERCENT, 0, PAPER_SODE, 1, NULL},
	{"split", "hops on the device, 12 threads", "about 38", BIT(PAPER_THREADS_DEPTH_6),
	 PAPER_DEVICE_PERCENT, 0, PAPER_SODE, PAPER_THREADS, "device_hops_percent"},
};

static const struct bench_column g_columns[] = {
	{"/figure", "Figure"},
	{"/claim", "SODE's, in %"},
	{"/paper", "The paper"},
	{"/optane/text", "optane"},
	{"/p5800x/text", "p5800x"},
	{"/kernel/text", "kernel"},
	{"/worst_lag_percent", "Worst lag %"},
	{},
};

static const struct bench_table g_tables[] = {
	{"claims", "The paper's numbers, and ours on 12 host cores", BENCH_SIMULATED, g_columns},
	{"claims_emulated", "The paper's numbers, and ours on one host core", BENCH_EMULATED,
	 g_columns},
};

void
paper_widen(struct paper_span *span, double value)
{
	*span = (struct paper_span){fmin(span->low, value), fmax(span->high, value)};
}

static void
take_point(const struct claim *claim, const struct paper_point *point, struct paper_span *span,
	   double *lag)
{
	double value = point->values[claim->series][claim->metric];

	*lag = fmax(*lag, point->values[claim->series][PAPER_LAG_PERCENT]);
	if (claim->baselines == 0) {
		paper_widen(span, value);
	}
	for (int series = 0; series < PAPER_SERIES; series++) {
		if (claim->baselines & BIT(series)) {
			double excess = 100 * (value / point->values[series][claim->metric] - 1);

			paper_widen(span, claim->metric == PAPER_RATE ? excess : -excess);
			*lag = fmax(*lag, point->values[series][PAPER_LAG_PERCENT]);
		}
	}
}

static struct paper_span
evaluate(const struct claim *claim, const struct paper_curve *curves, double *lag)
{
	struct paper_span span = PAPER_NO_SPAN;

	for (int sweep = 0; sweep < PAPER_SWEEPS; sweep++) {
		for (uint32_t i = 0; claim->sweeps & BIT(sweep) && i < curves[sweep].count; i++) {
			if (claim->x == 0 || claim->x == curves[sweep].points[i].x) {
				take_point(claim, &curves[sweep].points[i], &span, lag);
			}
		}
	}
	return span;
}

void
paper_put_span(struct json_object *object, struct paper_span span)
{
	char text[64];

	/* Adding 0 turns -0 into 0. */
	span = (struct paper_span){round(span.low * 10) / 10 + 0.0,
				   round(span.high * 10) / 10 + 0.0};
	snprintf(text, sizeof(text), span.low < span.high ? "%.1f to %.1f" : "%.1f", span.low,
		 span.high);
	bench_put_text(object, "text", text);
	bench_put_number(object, "low", span.low, 1);
	bench_put_number(object, "high", span.high, 1);
}

static void
report_claim(const struct paper *paper, const struct claim *claim, bool emulated)
{
	struct bench_report *report = paper->context->report;
	struct json_object *row = bench_report_row(report, &g_tables[emulated]);
	double lag = 0;

	bench_put_text(row, "figure", claim->figure);
	bench_put_text(row, "claim", claim->what);
	bench_put_text(row, "paper", claim->paper);
	for (int setup = 0; setup < (emulated ? PAPER_KERNEL : PAPER_SETUPS); setup++) {
		struct paper_span span = evaluate(claim, paper->curves[emulated][setup], &lag);
		char key[96];

		paper_put_span(bench_put_object(row, paper_setup_names[setup]), span);
		if (claim->headline != NULL && !emulated) {
			snprintf(key, sizeof(key), "simulated_%s_%s", paper_setup_names[setup],
				 claim->headline);
			bench_put_number(bench_report_summary(report), key, span.high, 1);
		}
	}
	bench_put_number(row, "worst_lag_percent", lag, 1);
}

void
paper_report_claims(const struct paper *paper)
{
	for (size_t i = 0; i < SPDK_COUNTOF(g_claims); i++) {
		report_claim(paper, &g_claims[i], false);
		report_claim(paper, &g_claims[i], true);
	}
}
