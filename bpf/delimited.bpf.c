/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Thins a delimited table, as delimited.h says. It takes a block at a time: it marks the line ends
 * and separators, lists the rows, sifts the list with each test, and puts out what is left.
 */

#include "bpf/delimited_field.h"
#include "bpf/scans.h"

/* It stays in the first-level cache. A longer row is copied. */
#define BLOCK 8192
/* How far a load may reach past the block. */
#define OVERRUN 16
#define QUOTED BLOCK

static unsigned char g_separators[BLOCK / 8 + OVERRUN] __attribute__((aligned(64)));
static unsigned char g_line_ends[BLOCK / 8] __attribute__((aligned(64)));
static unsigned char g_marks[BLOCK / 8 + OVERRUN] __attribute__((aligned(64)));
/* Row i starts at g_starts[i], and its line end is just before g_starts[i + 1]. */
static unsigned short g_starts[BLOCK + 2];
/* The rows that have not failed, each with QUOTED if it has a quote. */
static unsigned short g_rows[BLOCK];
/* For each of those, where the field to test starts, and later whether it may pass. */
static unsigned short g_notes[BLOCK];
/* The chunk's end, with zeros after it. */
static unsigned char g_padded[BLOCK + OVERRUN] __attribute__((aligned(64)));

/* It may copy 16 bytes more. Most fields need no loop. */
SODE_INLINE unsigned char *
copy(unsigned char *out, const unsigned char *text, unsigned long len)
{
	*(unsigned long *)out = sode_word_at(text);
	*(unsigned long *)(out + 8) = sode_word_at(text + 8);
	for (unsigned long i = 16; i < len; i += 8) {
		*(unsigned long *)(out + i) = sode_word_at(text + i);
	}
	return out + len;
}

/* It may write 8 bytes more. */
SODE_INLINE unsigned char *
repeat(unsigned char *out, unsigned long byte, unsigned long count)
{
	*(unsigned long *)out = SODE_EACH_BYTE(byte);
	for (unsigned long i = 8; i < count; i += 8) {
		*(unsigned long *)(out + i) = SODE_EACH_BYTE(byte);
	}
	return out + count;
}

static __attribute__((noinline)) int
has_either(const unsigned char *text, unsigned char one, unsigned char other)
{
	unsigned char least = 0xff;

	for (unsigned long i = 0; i < BLOCK; i++) {
		unsigned char from_one = text[i] ^ one, from_other = text[i] ^ other;

		least = from_one < least ? from_one : least;
		least = from_other < least ? from_other : least;
	}
	return least == 0;
}

/* Fills g_starts, and returns the number of rows that end in the block. */
static __attribute__((noinline)) unsigned long
list_rows(void)
{
	unsigned long count = 0;

	for (unsigned long at = 0; at < BLOCK; at += 64) {
		unsigned long bits = sode_word_at(&g_line_ends[at / 8]);

		/* A word with no mark takes the same branches as a word with one. */
		do {
			unsigned long negated = -bits;

			g_starts[count + 1] = at + sode_lowest_one(bits) + 1;
			SODE_OPAQUE(negated);
			count += (bits | negated) >> 63;
			bits &= bits - 1;
		} while (bits != 0);
	}
	return count;
}

/* Fills the marks, g_starts and g_rows, and returns the number of rows. CRLF ends a row and an
 * empty one. */
static __attribute__((noinline)) unsigned long
survey(const unsigned char *text, const struct sode_delimited_params *params)
{
	int unusual = has_either(text, '\r', params->quote);
	unsigned long count;

	sode_mark(g_separators, text, BLOCK, params->separator);
	sode_mark(g_line_ends, text, BLOCK, '\n');
	if (unusual) {
		sode_mark(g_marks, text, BLOCK, '\r');
		for (unsigned long i = 0; i < BLOCK / 8; i++) {
			g_line_ends[i] |= g_marks[i];
		}
		sode_mark(g_marks, text, BLOCK, params->quote);
	}
	count = list_rows();
	for (unsigned long row = 0; row < count; row++) {
		g_rows[row] = row;
	}
	for (unsigned long row = 0; unusual && row < count; row++) {
		unsigned long end = g_starts[row + 1] - 1;

		g_rows[row] |= sode_next_mark(g_marks, g_starts[row], end) < end ? QUOTED : 0;
	}
	return count;
}

static __attribute__((noinline)) void
locate(unsigned long column, unsigned long first, unsigned long count)
{
	for (unsigned long i = first; i < count; i++) {
		unsigned long row = g_rows[i] % QUOTED;

		g_notes[i] =
			sode_skip_marks(g_separators, g_starts[row], g_starts[row + 1] - 1, column);
	}
}

SODE_INLINE void
judge_as(enum sode_field_form form, const unsigned char *text, const void *params,
	 const struct sode_field_test *test, unsigned long first, unsigned long count)
{
	for (unsigned long i = first; i < count; i++) {
		unsigned long at = g_notes[i], end = g_starts[g_rows[i] % QUOTED + 1] - 1,
			      passes = 0;

		if (at < end) {
			passes = sode_field_may_pass(params, test, form, text + at,
						     sode_next_mark(g_separators, at, end) - at);
		}
		g_notes[i] = passes;
	}
}

/*
 * Keeps in g_rows[first..count) those that may pass, and returns the new count. Three short loops
 * let the CPU overlap more rows than one long one would.
 */
static __attribute__((noinline)) unsigned long
sift(const unsigned char *text, const void *params, const struct sode_field_test *test,
     unsigned long first, unsigned long count)
{
	unsigned long kept = first;

	locate(test->column, first, count);
	if (test->form == SODE_FORM_NUMBER) {
		judge_as(SODE_FORM_NUMBER, text, params, test, first, count);
	} else if (test->form == SODE_FORM_DATE) {
		judge_as(SODE_FORM_DATE, text, params, test, first, count);
	} else {
		judge_as(SODE_FORM_TEXT, text, params, test, first, count);
	}
	for (unsigned long i = first; i < count; i++) {
		unsigned long row = g_rows[i], passes = g_notes[i] | row / QUOTED;

		g_rows[kept] = row;
		kept += passes;
	}
	return kept;
}

/*
 * Puts out a row's wanted fields and all its separators. Returns NULL if the row is too short, or
 * may then look blank.
 */
SODE_INLINE unsigned char *
project(unsigned char *out, const unsigned char *text, const struct sode_delimited_params *params,
	unsigned long at, unsigned long end)
{
	const struct sode_column_run *run = (const void *)((const char *)params + params->runs_at);
	const struct sode_column_run *last = run + params->run_count;
	unsigned long solid = params->separator > ' ';

	for (; run < last; run++) {
		unsigned long from = sode_skip_marks(g_separators, at, end, run->skipped);

		if (from > end) {
			return 0;
		}
		out = repeat(out, params->separator, run->skipped);
		solid |= text[from] > ' ';
		at = sode_skip_marks(g_separators, from, end, run->wanted);
		if (at > end) {
			return solid ? copy(out, text + from, end + 1 - from) : 0;
		}
		out = copy(out, text + from, at - from);
	}
	out = repeat(out, params->separator, sode_count_marks(g_separators, at, end));
	*out = text[end];
	return solid ? out + 1 : 0;
}

static __attribute__((noinline)) unsigned char *
put_rows(unsigned char *out, const unsigned char *text, const struct sode_delimited_params *params,
	 unsigned long first, unsigned long count)
{
	for (unsigned long i = 0; i < count; i++) {
		unsigned long row = g_rows[i] % QUOTED, at = g_starts[row],
			      end = g_starts[row + 1] - 1;
		unsigned char *next = 0;

		if (i >= first && g_rows[i] < QUOTED) {
			next = project(out, text, params, at, end);
		}
		out = next != 0 ? next : copy(out, text + at, end + 1 - at);
	}
	return out;
}

static __attribute__((noinline)) const unsigned char *
pad(const unsigned char *text, unsigned long len)
{
	for (unsigned long i = 0; i < BLOCK; i++) {
		g_padded[i] = i < len ? text[i] : 0;
	}
	return g_padded;
}

long
delimited(void *output, void *input, unsigned long length, const struct bpf_sode_scan *scan)
{
	const struct sode_delimited_params *params = scan->params;
	unsigned char *out = output;
	/* 1 if the block's first row began before it, and cannot be judged. */
	unsigned long first = 1;

	if (scan->params_len < sizeof(*params)) {
		return SODE_SCAN_BAD_PARAMS;
	}
	if (scan->capacity < length + SODE_DELIMITED_SLACK) {
		return length + SODE_DELIMITED_SLACK;
	}
	for (unsigned long at = 0; at < length;) {
		unsigned long len = length - at < BLOCK ? length - at : BLOCK, count;
		const unsigned char *text = (const unsigned char *)input + at;

		if (length - at < BLOCK + OVERRUN) {
			text = pad(text, len);
		}
		count = survey(text, params);
		if (count == 0) {
			out = copy(out, text, len);
			at += len;
			first = 1;
			continue;
		}
		at += g_starts[count];
		for (unsigned long i = 0; i < params->test_count; i++) {
			count = sift(text, params, &params->tests[i], first, count);
		}
		out = put_rows(out, text, params, first, count);
		first = 0;
	}
	return out - (unsigned char *)output;
}
