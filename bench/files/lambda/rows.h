/* SPDX-License-Identifier: BSD-3-Clause */

/* What the figures put in the report: rows of times, and the paper's claims beside ours. */

#ifndef SODE_BENCH_FILES_LAMBDA_ROWS_H
#define SODE_BENCH_FILES_LAMBDA_ROWS_H

#include "bench/files/lambda/stage.h"

/* The columns of a row that has every mode. */
extern const struct bench_column lambda_mode_columns[];

/* Appends a row that says what the application at `place` in the setting was given. */
struct json_object *lambda_row(const struct lambda_stage *stage, const struct bench_table *table,
			       const struct lambda_setting *setting, uint32_t place);

/* Adds an outcome to a row, as the object `key`, and returns that object. */
struct json_object *lambda_put_outcome(struct json_object *row, const char *key,
				       const struct lambda_outcome *outcome);

/* How many times faster `a` is than `b`: the median of paired rounds. */
double lambda_speedup(const struct lambda_outcome *a, const struct lambda_outcome *b);

struct lambda_claim {
	const char *text;
	const char *paper;
	/* Ours: in the paper's mode, and with `auto` in the place of its dispatcher. */
	struct lambda_range {
		uint32_t count;
		double least;
		double most;
	} here, by_auto;
};

void lambda_range_add(struct lambda_range *range, double value);

void lambda_report_claims(const struct lambda_stage *stage, const char *figure,
			  const struct lambda_claim *claims, uint32_t count);

#endif
