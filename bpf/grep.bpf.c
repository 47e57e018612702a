/* SPDX-License-Identifier: BSD-3-Clause */

/* λ-IO's Grep: where a pattern first starts in each row. */

#include "bpf/scans.h"

/* How many places are ruled out together: first many, and then a few. */
#define STRETCH 2048
#define BLOCK 128

/*
 * Whether three of the pattern's bytes fit at any of the `count` places before `end`. With no early
 * exit, it vectorises.
 */
static inline __attribute__((always_inline)) int
may_start(const unsigned char *row, unsigned long end, unsigned long count,
	  const unsigned char *pattern, unsigned long len)
{
	unsigned char first = pattern[0], middle = pattern[len / 2], last = pattern[len - 1];
	unsigned char least = 0xff;

	if (end < count) {
		return 1;
	}
	row += end - count;
	for (unsigned long i = 0; i < count; i++) {
		unsigned char difference =
			(row[i] ^ first) | (row[i + len / 2] ^ middle) | (row[i + len - 1] ^ last);

		least = difference < least ? difference : least;
	}
	return least == 0;
}

static inline int
starts_with(const unsigned char *text, const unsigned char *pattern, unsigned long len)
{
	for (unsigned long i = 0; i < len; i++) {
		if (text[i] != pattern[i]) {
			return 0;
		}
	}
	return 1;
}

/* Tries the places from `at` to `end`. The last block overlaps the one before it. */
static inline long
find_between(const unsigned char *row, unsigned long at, unsigned long end,
	     const unsigned char *pattern, unsigned long len)
{
	for (; at < end; at += BLOCK) {
		unsigned long block_end = at + BLOCK < end ? at + BLOCK : end;

		if (!may_start(row, block_end, BLOCK, pattern, len)) {
			continue;
		}
		for (unsigned long i = at; i < block_end; i++) {
			if (starts_with(row + i, pattern, len)) {
				return i;
			}
		}
	}
	return -1;
}

/* Tries the first `places` places. */
static inline long
find(const unsigned char *row, unsigned long places, const unsigned char *pattern,
     unsigned long len)
{
	long found = -1;

	for (unsigned long at = 0; at < places && found < 0; at += STRETCH) {
		unsigned long end = at + STRETCH < places ? at + STRETCH : places;

		if (may_start(row, end, STRETCH, pattern, len)) {
			found = find_between(row, at, end, pattern, len);
		}
	}
	return found;
}

long
grep(void *output, void *input, unsigned long length, const struct bpf_sode_scan *scan)
{
	unsigned long count = (length + SODE_GREP_ROW - 1) / SODE_GREP_ROW, len = scan->params_len;
	const unsigned char *text = input, *pattern = scan->params;
	long long *results = output;

	if (len == 0 || len > SODE_GREP_ROW) {
		return SODE_SCAN_BAD_PARAMS;
	}
	if (scan->capacity < count * sizeof(*results)) {
		return count * sizeof(*results);
	}
	for (unsigned long row = 0; row < count; row++) {
		unsigned long at = row * SODE_GREP_ROW;
		unsigned long size = length - at < SODE_GREP_ROW ? length - at : SODE_GREP_ROW;

		results[row] = size >= len ? find(text + at, size - len + 1, pattern, len) : -1;
	}
	return count * sizeof(*results);
}
