/* SPDX-License-Identifier: BSD-3-Clause */

/* λ-IO's Grep: where a pattern first starts in each row. */

#include "bpf/scans.h"

/* The places that are ruled out together. */
#define BLOCK 256

/* Whether the pattern's two ends fit anywhere in a block. With no early exit, it vectorises. */
static inline int
may_start_in(const unsigned char *block, const unsigned char *pattern, unsigned long len)
{
	unsigned char first = pattern[0], last = pattern[len - 1], least = 0xff;

	for (unsigned long i = 0; i < BLOCK; i++) {
		unsigned char difference = (block[i] ^ first) | (block[i + len - 1] ^ last);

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

/* Tries the first `places` places. */
static inline long
find(const unsigned char *row, unsigned long places, const unsigned char *pattern,
     unsigned long len)
{
	for (unsigned long at = 0; at < places; at += BLOCK) {
		unsigned long end = at + BLOCK < places ? at + BLOCK : places;

		/* The last block overlaps the one before it. */
		if (end >= BLOCK && !may_start_in(row + end - BLOCK, pattern, len)) {
			continue;
		}
		for (unsigned long i = at; i < end; i++) {
			if (starts_with(row + i, pattern, len)) {
				return i;
			}
		}
	}
	return -1;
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
