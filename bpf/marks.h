/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Marks: a bit for each byte of a text, made by a loop that vectorises, and ways to walk them.
 *
 * The walks run for every row. So they avoid loops with a constant step: the optimiser would work
 * out such a loop's bounds each time, which takes longer than its few laps.
 */

#ifndef SODE_BPF_MARKS_H
#define SODE_BPF_MARKS_H

#include "bpf/bytes.h"

#define SODE_INLINE static inline __attribute__((always_inline))

/* Keeps clang from seeing through a value, and so from rewriting what is done with it. */
#define SODE_OPAQUE(value) __asm__("" : "+r"(value))

#define SODE_EACH_BYTE(byte) ((byte) * 0x0101010101010101UL)

/* eBPF has no such instructions. The optimiser knows clang's idioms, and uses the CPU's. */
SODE_INLINE unsigned long
sode_count_ones(unsigned long bits)
{
	SODE_OPAQUE(bits);
	return __builtin_popcountl(bits);
}

/* 64 if there is none. */
SODE_INLINE unsigned long
sode_lowest_one(unsigned long bits)
{
	return sode_count_ones(~bits & (bits - 1));
}

/* The place of the one that has `before` ones below it. Most callers give no more than 15. */
SODE_INLINE unsigned long
sode_nth_one(unsigned long bits, unsigned long before)
{
	for (; before > 15; before--) {
		bits &= bits - 1;
	}
#pragma unroll
	for (unsigned long step = 8; step > 0; step /= 2) {
		if (before & step) {
#pragma unroll
			for (unsigned long i = 0; i < step; i++) {
				bits &= bits - 1;
			}
		}
	}
	return sode_lowest_one(bits);
}

/* Marks where `byte` is. `length` is a multiple of 8. */
static __attribute__((noinline)) void
sode_mark(unsigned char *marks, const unsigned char *text, unsigned long length, unsigned long byte)
{
	for (unsigned long i = 0; i < length / 8; i++) {
		unsigned long difference = sode_word_at(text + 8 * i) ^ SODE_EACH_BYTE(byte);
		unsigned long low = SODE_EACH_BYTE(0x7f);
		unsigned long tops = ~(((difference & low) + low) | difference | low);

		marks[i] = tops * 0x0002040810204081UL >> 56;
	}
}

/* The marks from `at` up to sode_after_marks(at). A walk reads up to 8 bytes past its end. */
SODE_INLINE unsigned long
sode_marks_from(const unsigned char *marks, unsigned long at)
{
	return sode_word_at(marks + at / 8) >> at % 8;
}

SODE_INLINE unsigned long
sode_after_marks(unsigned long at)
{
	return (at & ~7UL) + 64;
}

/* The first marked place from `at` on, or `end` if there is none before that. */
SODE_INLINE unsigned long
sode_next_mark(const unsigned char *marks, unsigned long at, unsigned long end)
{
	unsigned long bits;

	while ((bits = sode_marks_from(marks, at)) == 0) {
		at = sode_after_marks(at);
		if (at >= end) {
			return end;
		}
	}
	at += sode_lowest_one(bits);
	return at < end ? at : end;
}

/* How many marks there are from `at` up to `end`. */
SODE_INLINE unsigned long
sode_count_marks(const unsigned char *marks, unsigned long at, unsigned long end)
{
	unsigned long count = 0;

	for (; sode_after_marks(at) <= end; at = sode_after_marks(at)) {
		count += sode_count_ones(sode_marks_from(marks, at));
	}
	return count + sode_count_ones(sode_marks_from(marks, at) & ((1UL << (end - at)) - 1));
}

/* The place just after the `count`th mark from `at` on. It is past `end` if there are too few. */
SODE_INLINE unsigned long
sode_skip_marks(const unsigned char *marks, unsigned long at, unsigned long end,
		unsigned long count)
{
	while (count > 0 && at <= end) {
		unsigned long bits = sode_marks_from(marks, at), ones = sode_count_ones(bits);

		if (count <= ones) {
			return at + sode_nth_one(bits, count - 1) + 1;
		}
		count -= ones;
		at = sode_after_marks(at);
	}
	return at;
}

#endif
