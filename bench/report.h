/* SPDX-License-Identifier: BSD-3-Clause */

/* A suite's results: one JSON object, which is printed as it is or as Markdown tables. */

#ifndef SODE_BENCH_REPORT_H
#define SODE_BENCH_REPORT_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

#include "bench/stats.h"

/* Where a table's figures come from. */
enum bench_source {
	/* The wall clock, with nothing modelled. */
	BENCH_MEASURED,
	/* The wall clock, against a target that runs a device profile. */
	BENCH_EMULATED,
	BENCH_SIMULATED,
};

struct bench_column {
	/* A JSON pointer into a row, such as "/latency/gain". */
	const char *pointer;
	const char *heading;
};

struct bench_table {
	/* Its key in the report's "tables". */
	const char *name;
	const char *title;
	enum bench_source source;
	/* What the text shows of each row, which may hold more. Ends with a NULL pointer. */
	const struct bench_column *columns;
};

struct bench_report;

/* Takes ownership of `hardware`. Exits if there is no memory. */
struct bench_report *bench_report_create(const char *suite, bool quick,
					 struct json_object *hardware);
void bench_report_free(struct bench_report *report);

/* The report's "summary" object, for the suite to fill. */
struct json_object *bench_report_summary(struct bench_report *report);

/* Sets a figure of the summary, unless it has a worse value already. */
void bench_report_keep_least(struct bench_report *report, const char *figure, double value);
void bench_report_keep_most(struct bench_report *report, const char *figure, double value);

/* Appends an empty row. Tables are printed in the order of their first rows. */
struct json_object *bench_report_row(struct bench_report *report, const struct bench_table *table);

/* Adds a sentence that a reader of the figures needs. */
void bench_report_note(struct bench_report *report, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Prints to standard output. */
int bench_report_print(struct bench_report *report, bool json);

/* Writes the JSON to a file. */
int bench_report_save(struct bench_report *report, const char *path);

/* These add a member to an object. */
void bench_put_text(struct json_object *object, const char *key, const char *text);
void bench_put_count(struct json_object *object, const char *key, uint64_t count);
void bench_put_number(struct json_object *object, const char *key, double number, int decimals);
/* The median as `key`, and the interval as `key`_low and `key`_high. */
void bench_put_estimate(struct json_object *object, const char *key, struct bench_estimate estimate,
			int decimals);
struct json_object *bench_put_object(struct json_object *object, const char *key);

#endif
