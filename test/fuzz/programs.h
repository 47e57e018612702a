/* SPDX-License-Identifier: BSD-3-Clause */

/* Programs made from an input, and runs of them that check their confinement. */

#ifndef SODE_TEST_FUZZ_PROGRAMS_H
#define SODE_TEST_FUZZ_PROGRAMS_H

#include "fuzz.h"
#include "test/unit/program/generate.h"

/* An input's first byte says how the rest becomes bytecode. */
enum program_form {
	/* It is bytecode, header and all. */
	PROGRAM_VERBATIM,
	/* It is instructions, whose stray fields and jumps are put right. */
	PROGRAM_REPAIRED,
	/* It makes the choices of the unit tests' generator. */
	PROGRAM_GENERATED,
	PROGRAM_FORMS,
};

struct program {
	enum program_form form;
	const void *bytecode;
	size_t len;
};

/* The bytecode lasts until the next call. */
struct program program_from(struct fuzz_input input);

/* Offers a few inputs of each form, each after `head`. */
void program_seed(const void *head, size_t head_len);

#define RUN_FUEL 2000U

/* A run's arena before and after. */
struct run {
	uint32_t size;
	const uint8_t *before;
	const uint8_t *after;
	struct sode_outcome outcome;
};

/*
 * Runs the code twice, in arenas at different addresses and with different bytes around them. The
 * runs must agree, and leave those bytes alone. The arenas last until the next call.
 */
struct run program_run(const struct sode_code *code);

/* The linker's --wrap puts this in place of the proof. */
struct sode_confined;
int __wrap_sode_prove_once(struct sode_confined *confined, uint32_t *insn);

#endif
