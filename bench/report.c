/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/report.h"

#include <err.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/error.h"

#define JSON_FLAGS                                                                                 \
	(JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE)

/* `root` owns the other members. Each object in `tables` has its bench_table as user data. */
struct bench_report {
	struct json_object *root;
	struct json_object *summary;
	struct json_object *notes;
	struct json_object *tables;
};

static const char *const g_source_names[] = {
	[BENCH_MEASURED] = "measured",
	[BENCH_EMULATED] = "emulated",
	[BENCH_SIMULATED] = "simulated",
};

/* A report with a figure silently missing would be worse than none. */
static struct json_object *
put(struct json_object *object, const char *key, struct json_object *value)
{
	if (object == NULL || value == NULL || json_object_object_add(object, key, value) != 0) {
		errx(EXIT_FAILURE, "out of memory");
	}
	return value;
}

static struct json_object *
append(struct json_object *array, struct json_object *value)
{
	if (value == NULL || json_object_array_add(array, value) != 0) {
		errx(EXIT_FAILURE, "out of memory");
	}
	return value;
}

void
bench_put_text(struct json_object *object, const char *key, const char *text)
{
	put(object, key, json_object_new_string(text));
}

void
bench_put_count(struct json_object *object, const char *key, uint64_t count)
{
	put(object, key, json_object_new_uint64(count));
}

void
bench_put_number(struct json_object *object, const char *key, double number, int decimals)
{
	char text[64];

	/* A ratio with nothing below the line has no value, and JSON has no word for that. */
	if (isfinite(number)) {
		snprintf(text, sizeof(text), "%.*f", decimals, number);
		put(object, key, json_object_new_double_s(number, text));
	}
}

struct json_object *
bench_put_object(struct json_object *object, const char *key)
{
	return put(object, key, json_object_new_object());
}

struct bench_report *
bench_report_create(const char *suite, bool quick, struct json_object *hardware)
{
	struct bench_report *report = calloc(1, sizeof(*report));

	if (report == NULL) {
		errx(EXIT_FAILURE, "out of memory");
	}
	report->root = json_object_new_object();
	bench_put_text(report->root, "suite", suite);
	put(report->root, "quick", json_object_new_boolean(quick));
	report->summary = bench_put_object(report->root, "summary");
	put(report->root, "hardware", hardware);
	report->notes = put(report->root, "notes", json_object_new_array());
	report->tables = bench_put_object(report->root, "tables");
	return report;
}

void
bench_report_free(struct bench_report *report)
{
	json_object_put(report->root);
	free(report);
}

struct json_object *
bench_report_summary(struct bench_report *report)
{
	return report->summary;
}

static void
keep_worst(struct bench_report *report, const char *figure, double value, double worse)
{
	struct json_object *old = json_object_object_get(report->summary, figure);

	if (old == NULL || (value - json_object_get_double(old)) * worse > 0) {
		bench_put_number(report->summary, figure, value, 3);
	}
}

void
bench_report_keep_least(struct bench_report *report, const char *figure, double value)
{
	keep_worst(report, figure, value, -1);
}

void
bench_report_keep_most(struct bench_report *report, const char *figure, double value)
{
	keep_worst(report, figure, value, 1);
}

struct json_object *
bench_report_row(struct bench_report *report, const struct bench_table *table)
{
	struct json_object *object = json_object_object_get(report->tables, table->name);

	if (object == NULL) {
		object = bench_put_object(report->tables, table->name);
		json_object_set_userdata(object, (void *)table, NULL);
		bench_put_text(object, "title", table->title);
		bench_put_text(object, "source", g_source_names[table->source]);
		put(object, "rows", json_object_new_array());
	}
	return append(json_object_object_get(object, "rows"), json_object_new_object());
}

void
bench_report_note(struct bench_report *report, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	append(report->notes, json_object_new_string(text));
}

static void
print_members(const char *heading, struct json_object *object)
{
	struct json_object_iter member;

	printf("| %s | Value |\n|---|---|\n", heading);
	json_object_object_foreachC(object, member)
	{
		printf("| `%s` | %s |\n", member.key, json_object_get_string(member.val));
	}
	printf("\n");
}

static void
print_table(const struct bench_table *table, struct json_object *rows)
{
	const struct bench_column *column;

	printf("\n### %s (%s)\n\n|", table->title, g_source_names[table->source]);
	for (column = table->columns; column->pointer != NULL; column++) {
		printf(" %s |", column->heading);
	}
	printf("\n|");
	for (column = table->columns; column->pointer != NULL; column++) {
		printf("---|");
	}
	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		printf("\n|");
		for (column = table->columns; column->pointer != NULL; column++) {
			struct json_object *cell = NULL;

			json_pointer_get(json_object_array_get_idx(rows, i), column->pointer,
					 &cell);
			printf(" %s |", cell != NULL ? json_object_get_string(cell) : "");
		}
	}
	printf("\n");
}

static void
print_markdown(struct bench_report *report)
{
	struct json_object_iter table;

	print_members("Summary", report->summary);
	print_members("Hardware", json_object_object_get(report->root, "hardware"));
	for (size_t i = 0; i < json_object_array_length(report->notes); i++) {
		printf("- %s\n",
		       json_object_get_string(json_object_array_get_idx(report->notes, i)));
	}
	json_object_object_foreachC(report->tables, table)
	{
		print_table(json_object_get_userdata(table.val),
			    json_object_object_get(table.val, "rows"));
	}
}

int
bench_report_print(struct bench_report *report, bool json)
{
	if (json) {
		puts(json_object_to_json_string_ext(report->root, JSON_FLAGS));
	} else {
		print_markdown(report);
	}
	if (fflush(stdout) != 0 || ferror(stdout)) {
		return sode_fail(-EIO, "cannot write the report: %m");
	}
	return 0;
}

int
bench_report_save(struct bench_report *report, const char *path)
{
	if (json_object_to_file_ext(path, report->root, JSON_FLAGS) != 0) {
		return sode_fail(-EIO, "cannot write %s: %m", path);
	}
	return 0;
}

void
bench_put_estimate(struct json_object *object, const char *key, struct bench_estimate estimate,
		   int decimals)
{
	char name[64];

	bench_put_number(object, key, estimate.median, decimals);
	snprintf(name, sizeof(name), "%s_low", key);
	bench_put_number(object, name, estimate.low, decimals);
	snprintf(name, sizeof(name), "%s_high", key);
	bench_put_number(object, name, estimate.high, decimals);
}
