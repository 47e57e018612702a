/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/stats.h"

#include "spdk/env.h"
#include "spdk/histogram_data.h"
#include "spdk/util.h"

/* Each power of two is cut into 2^9 buckets. */
#define HISTOGRAM_GRANULARITY 9

struct search {
	double q;
	double ticks;
};

static int
compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

double
bench_quantile(const struct bench_series *series, double q)
{
	struct bench_series sorted = *series;
	double rank = q * (series->count - 1);
	uint32_t below = rank, above = spdk_min(below + 1, series->count - 1);

	qsort(sorted.values, sorted.count, sizeof(sorted.values[0]), compare_doubles);
	return sorted.values[below] +
	       (rank - below) * (sorted.values[above] - sorted.values[below]);
}

/* A round that finished no request has a rate of 0. */
static struct bench_series
divide(const struct bench_series *a, const struct bench_series *b)
{
	struct bench_series ratios = {.count = spdk_min(a->count, b->count)};

	for (uint32_t i = 0; i < ratios.count; i++) {
		ratios.values[i] = a->values[i] / spdk_max(b->values[i], 1e-9);
	}
	return ratios;
}

double
bench_ratio_quantile(const struct bench_series *a, const struct bench_series *b, double q)
{
	struct bench_series ratios = divide(a, b);

	return bench_quantile(&ratios, q);
}

/* How many values lie below the true median is binomial, with a deviation of sqrt(n) / 2. */
struct bench_estimate
bench_median(const struct bench_series *series)
{
	double reach = spdk_min((1.96 * sqrt(series->count) + 1) / 2 / series->count, 0.5);

	return (struct bench_estimate){bench_quantile(series, 0.5),
				       bench_quantile(series, 0.5 - reach),
				       bench_quantile(series, 0.5 + reach)};
}

struct bench_estimate
bench_ratio_median(const struct bench_series *a, const struct bench_series *b)
{
	struct bench_series ratios = divide(a, b);

	return bench_median(&ratios);
}

void
bench_remove_luck(double *values, const double *luck, uint32_t count)
{
	double sum = 0, squares = 0, products = 0, mean = 0;

	for (uint32_t i = 0; i < count; i++) {
		mean += values[i] / count;
	}
	for (uint32_t i = 0; i < count; i++) {
		sum += luck[i];
		squares += luck[i] * luck[i];
		products += luck[i] * (values[i] - mean);
	}
	for (uint32_t i = 0; fabs(sum) < 3.5 * sqrt(squares) && i < count; i++) {
		values[i] -= luck[i] * products / squares;
	}
}

/* The error is Yuen's, from the variance with each end's values moved in to the last one kept. */
double
bench_trimmed_mean(double *values, uint32_t count, double trim, double *error)
{
	uint32_t cut = trim * count, kept = count - 2 * cut;
	double sum = 0, squares = 0, low, high, centre;

	qsort(values, count, sizeof(*values), compare_doubles);
	low = values[cut];
	high = values[count - 1 - cut];
	for (uint32_t i = cut; i < count - cut; i++) {
		sum += values[i];
	}
	centre = (sum + cut * (low + high)) / count;
	for (uint32_t i = 0; i < count; i++) {
		squares += pow(fmin(fmax(values[i], low), high) - centre, 2);
	}
	*error = sqrt(squares / kept / (kept - 1));
	return sum / kept;
}

struct spdk_histogram_data *
bench_histogram_create(void)
{
	return spdk_histogram_data_alloc_sized(HISTOGRAM_GRANULARITY);
}

static void
visit_bucket(void *arg, uint64_t start, uint64_t end, uint64_t count, uint64_t total,
	     uint64_t so_far)
{
	struct search *search = arg;
	double rank = search->q * total;

	if (count > 0 && so_far - count < rank && rank <= so_far) {
		search->ticks = start / 2.0 + end / 2.0;
	}
}

double
bench_histogram_us(const struct spdk_histogram_data *histogram, double q)
{
	struct search search = {.q = q};

	spdk_histogram_data_iterate(histogram, visit_bucket, &search);
	return search.ticks * 1e6 / spdk_get_ticks_hz();
}

static void
add_to_mean(void *mean, uint64_t start, uint64_t end, uint64_t count, uint64_t total,
	    uint64_t so_far)
{
	if (count > 0) {
		*(double *)mean += (start / 2.0 + end / 2.0) * count / total;
	}
}

double
bench_histogram_mean_us(const struct spdk_histogram_data *histogram)
{
	double ticks = 0;

	spdk_histogram_data_iterate(histogram, add_to_mean, &ticks);
	return ticks * 1e6 / spdk_get_ticks_hz();
}
