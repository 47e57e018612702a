/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_TEST_PROGRAM_GENERATE_H
#define SODE_TEST_PROGRAM_GENERATE_H

#include "support.h"

/* A generated program works on the context, and on the arena from here to its end. */
#define GENERATED_HEAP 4096U
#define GENERATED_ARENA (GENERATED_HEAP + 300U)

/*
 * A random program that ends, and whose results do not depend on where its stack is. It has loops
 * and calls, may use any instruction, and now and then strays past the arena's end.
 */
struct listing *generate_program(uint64_t seed);

/* The same, with each choice made by one of these bytes. Few bytes make a short program. */
struct listing *generate_steered_program(const uint8_t *choices, size_t len);

#endif
