/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The parameters of the Spark source's scan program, which python/sode/spark/_params.py packs.
 *
 * The program thins a delimited table. It leaves out the rows that certainly fail a test, and
 * empties the fields that are not wanted. What it cannot judge it copies: the parts of rows at a
 * chunk's two ends, long rows, and rows with a quote. So the chunks' outputs, back to back, are
 * again a table of the same dialect, in the same order.
 *
 * It needs SODE_DELIMITED_SLACK more bytes of capacity than the chunk has.
 */

#ifndef SODE_BPF_DELIMITED_H
#define SODE_BPF_DELIMITED_H

#define SODE_DELIMITED_SLACK 64

/* How a test reads its field. A field that is written in any other way passes. */
enum sode_field_form {
	/* Digits, a sign and a point. Its key is the number times 10^scale. */
	SODE_FORM_NUMBER,
	/* yyyy-mm-dd. Its key has a byte for each of yyyy-mm, with a 0 for the dash, and dd in BCD.
	 */
	SODE_FORM_DATE,
	/* Any bytes. */
	SODE_FORM_TEXT,
};

/* Where a text lies from a literal. A choice has one of the last three, or any of the first. */
#define SODE_TEXT_BELOW 0x01
#define SODE_TEXT_EQUAL 0x02
#define SODE_TEXT_ABOVE 0x04
#define SODE_TEXT_STARTS 0x08
#define SODE_TEXT_ENDS 0x10
#define SODE_TEXT_CONTAINS 0x20

union sode_field_choice {
	/* Both are included. */
	struct {
		long long least, most;
	} keys;
	/* `at` is an offset in the parameters. */
	struct {
		unsigned int relations, at, len;
	} text;
};

/* A field passes if it fits any choice, or if `negated` none. An empty or missing one fails. */
struct sode_field_test {
	unsigned int column;
	unsigned int form;
	unsigned int scale;
	unsigned int negated;
	/* An offset in the parameters. */
	unsigned int choices_at;
	unsigned int choice_count;
};

/* The next columns of a row: some that are not wanted, and then at least one that is. */
struct sode_column_run {
	unsigned int skipped, wanted;
};

struct sode_delimited_params {
	/* Not 0. */
	unsigned int separator;
	/* A row that has this byte is copied. */
	unsigned int quote;
	/* An offset in the parameters. The columns after the last run are not wanted. */
	unsigned int runs_at;
	unsigned int run_count;
	unsigned int test_count;
	unsigned int reserved;
	struct sode_field_test tests[];
};

#endif
