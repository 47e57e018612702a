/* SPDX-License-Identifier: BSD-3-Clause */

/* The parameters of errand.bpf.c, a pull program that does what they list, in order. */

#ifndef SODE_TEST_ERRAND_H
#define SODE_TEST_ERRAND_H

enum errand_kind {
	/* bpf_read(zone, lba, offset, length, memory + at) */
	ERRAND_READ,
	/* The same onto the stack, for 16 bytes, which it then returns. */
	ERRAND_PEEK,
	/* bpf_return_data(memory + at, length) */
	ERRAND_RETURN,
	/* Returns a struct errand_answers, about `zone`. */
	ERRAND_ASK,
	/* Loops `length` times, and returns the 8 bytes that that gave. */
	ERRAND_SPIN,
	ERRAND_PRINT,
	/* Ends with `length` as its status. */
	ERRAND_EXIT,
};

struct errand {
	unsigned long kind, zone, lba, offset, length, at;
};

#define ERRAND_PEEK_SIZE 16

struct errand_answers {
	unsigned long block_size, zone_size, zone_capacity, zone_count, written, memory_size;
};

static inline unsigned long
errand_spin(unsigned long rounds)
{
	unsigned long value = 1;

	while (rounds-- > 0) {
		value = (value * 31) ^ (value >> 7);
	}
	return value;
}

#endif
