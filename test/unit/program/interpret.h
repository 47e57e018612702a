/* SPDX-License-Identifier: BSD-3-Clause */

/* uBPF's interpreter, as the reference for what a program means. */

#ifndef SODE_TEST_PROGRAM_INTERPRET_H
#define SODE_TEST_PROGRAM_INTERPRET_H

#include "program/bytecode.h"

#define REFERENCE_SIZE 8192U

/* The interpreter uses real addresses, so its arena lies where programs believe theirs does. */
extern uint8_t *g_reference;

/* A cmocka group's set-up, which maps that. */
int interpreter_map(void **state);

enum interpretation {
	INTERPRETER_RETURNED,
	/* For a bad access, or at the limit. */
	INTERPRETER_STOPPED,
	/* uBPF takes less than SODE does: no function may end in dead code, for one. */
	INTERPRETER_REFUSED,
};

/* Runs at most `limit` instructions of the bytecode, on the first `size` bytes of the arena. */
enum interpretation interpret(const struct sode_bytecode_header *header, uint32_t size,
			      uint32_t limit, uint64_t *result);

#endif
