/* SPDX-License-Identifier: BSD-3-Clause */

/* A program that does as it is told: the scratch holds one step for each hop. */

#ifndef SODE_TEST_SCRIPT_H
#define SODE_TEST_SCRIPT_H

#define SCRIPT_MAX_STEPS 16

enum script_op {
	SCRIPT_DONE,
	/* Read `size` bytes at `value` in `file`, and `more` times again, each `stride` further. */
	SCRIPT_READ,
	/* The same, at this hop and at every later one. */
	SCRIPT_READ_FOR_EVER,
	/* Return `value`. */
	SCRIPT_RETURN,
	/* Load, or store, the 8 bytes that are `value` past the scratch's start, and finish. */
	SCRIPT_LOAD,
	SCRIPT_STORE,
	/* Loop `value` times, and finish. */
	SCRIPT_LOOP,
};

struct script_step {
	enum script_op op;
	unsigned int file;
	unsigned long long value;
	unsigned long long size;
	unsigned long long more;
	unsigned long long stride;
};

struct script {
	/* The next step. */
	unsigned long long position;
	unsigned long long accumulator;
	struct script_step steps[SCRIPT_MAX_STEPS];
};

#endif
