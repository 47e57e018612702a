/* SPDX-License-Identifier: BSD-3-Clause */

/* Random counted loops, and inputs that take them to the arena's edges and around their counters.
 */

#ifndef SODE_TEST_PROGRAM_GENERATE_LOOPS_H
#define SODE_TEST_PROGRAM_GENERATE_LOOPS_H

#include "support.h"

#define GENERATED_LOOPS 6
#define LOOPS_ARENA 8192U

/* An access at `pointer + scale * index + off`. */
struct access_plan {
	enum {
		INDEX_COUNTER,
		INDEX_ZERO_EXTENDED,
		INDEX_SIGN_EXTENDED,
		/* The counter plus that of the loop inside. */
		INDEX_BOTH_COUNTERS,
		/* Some bits of what was last loaded. */
		INDEX_BYTE,
		INDEX_SHIFTED,
		INDEX_KINDS,
	} index;
	int32_t scale;
	int16_t off;
	uint8_t size;
	bool stores;
};

struct loop_plan {
	/* The counter has 32 bits. */
	bool narrow;
	/* Its test is of its low 32 bits, extended by this shift. Or 0. */
	uint8_t extension;
	int32_t step;
	/* It goes on while the counter has this relation to the end. */
	uint8_t relation;
	/* It has a loop inside, and it ends early on a byte of 0. */
	bool nests;
	bool seeks;
	/* Its test is made only in the laps that load an odd number. */
	bool may_skip_test;
	struct access_plan accesses[2];
};

/* A program whose context chooses one of its loops, and gives that its bounds and pointers. */
struct listing *generate_loops(uint64_t seed, struct loop_plan plans[GENERATED_LOOPS]);

/* Writes a context for one of the loops, and returns a size for the arena. */
uint32_t generate_loop_input(const struct loop_plan *plans, uint32_t loop, uint64_t *seed,
			     void *context);

#endif
