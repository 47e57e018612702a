/* SPDX-License-Identifier: BSD-3-Clause */

/* Quantiles: of one figure for each round, and of every request's latency. */

#ifndef SODE_BENCH_STATS_H
#define SODE_BENCH_STATS_H

#include <stdint.h>

#define BENCH_MAX_ROUNDS 512

/* One figure for each round, in the order of the rounds. */
struct bench_series {
	uint32_t count;
	double values[BENCH_MAX_ROUNDS];
};

/* `q` is from 0 to 1. The series must not be empty. */
double bench_quantile(const struct bench_series *series, double q);

/*
 * The quantile of a[i] / b[i], over the rounds that both have. Pairing cancels whatever slowed both
 * halves of a round.
 */
double bench_ratio_quantile(const struct bench_series *a, const struct bench_series *b, double q);

/* A median, with its 95% confidence interval, which assumes nothing of the distribution. */
struct bench_estimate {
	double median;
	double low;
	double high;
};

struct bench_estimate bench_median(const struct bench_series *series);
struct bench_estimate bench_ratio_median(const struct bench_series *a,
					 const struct bench_series *b);

/* The mean without the share `trim` of the values at each end, and its standard error. It sorts. */
double bench_trimmed_mean(double *values, uint32_t count, double trim, double *error);

/*
 * Takes from each value the part that `luck` explains, whose true mean must be 0: a control
 * variate. It does nothing if the mean is plainly not 0.
 */
void bench_remove_luck(double *values, const double *luck, uint32_t count);

struct spdk_histogram_data;

/* A histogram of ticks, exact to 0.2%. Free it with spdk_histogram_data_free(). */
struct spdk_histogram_data *bench_histogram_create(void);

/* The quantile, in microseconds. */
double bench_histogram_us(const struct spdk_histogram_data *histogram, double q);
double bench_histogram_mean_us(const struct spdk_histogram_data *histogram);

#endif
