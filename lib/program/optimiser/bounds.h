/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Bounds on what a loop will do, as values that are computed before it starts. Safety rests on
 * these, and the prover does not see them.
 */

#ifndef SODE_PROGRAM_OPTIMISER_BOUNDS_H
#define SODE_PROGRAM_OPTIMISER_BOUNDS_H

#include "program/optimiser/loops.h"

/* A bound on laps is less than 2 to this power. */
#define SODE_LAP_BITS 31

/* A loop, with the loops in it. */
struct sode_nest {
	struct sode_loops *loops;
	const struct sode_loop *top;
	/* At the end of the top loop's preheader. */
	LLVMBuilderRef builder;
	/* What sode_most_laps() has found. */
	struct sode_map laps;
};

/* If `holds`, a value is always `low` plus something from 0 to `span`, modulo its own width. */
struct sode_range {
	/* Both have 64 bits. `low` is NULL if nothing is known. */
	LLVMValueRef low;
	LLVMValueRef span;
	LLVMValueRef holds;
	/* If it holds, `span` is less than 2 to this power, which is too little to overflow. */
	unsigned span_bits;
};

/* The value as the preheader has it, or NULL if it may change in the nest. */
LLVMValueRef sode_invariant(struct sode_nest *nest, LLVMValueRef value);

/* The laps that one of the nest's loops completes each time that it is entered, from 0. */
struct sode_range sode_most_laps(struct sode_nest *nest, const struct sode_loop *loop);

struct sode_range sode_range_of(struct sode_nest *nest, LLVMValueRef value);

/* If a value of 64 bits is the low 32 of another, extended: that other. Otherwise NULL. */
LLVMValueRef sode_extension_of(LLVMValueRef value, bool *is_signed);

/* The start and the constant step of a value that a loop counts with, or NULL. */
LLVMValueRef sode_counter_start(const struct sode_loop *loop, LLVMValueRef phi, int64_t *step);

#endif
