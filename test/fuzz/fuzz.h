/* SPDX-License-Identifier: BSD-3-Clause */

/* What the fuzz targets share. Each NAME_fuzz.c is one libFuzzer program. */

#ifndef SODE_TEST_FUZZ_H
#define SODE_TEST_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

struct fuzz_input {
	const uint8_t *next;
	size_t left;
};

/* Each target defines these. fuzz_start() runs once, and offers the seeds that it can make. */
void fuzz_start(void);
/* Returns whether the parser accepted the input. Those are counted. */
bool fuzz_one(struct fuzz_input input);

/* Ends the run as a finding. */
#define FUZZ_CHECK(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
__attribute__((noreturn)) void fuzz_fail(const char *condition, const char *file, int line);

/* Takes the next `len` bytes. Past the input's end they are zeros. */
void fuzz_take(struct fuzz_input *input, void *out, size_t len);

/* A copy with no byte to spare, so that ASan sees any overrun. The caller frees it. */
void *fuzz_copy(const void *bytes, size_t len);

/* Writes `head` and then `body` as a file in the directory SODE_FUZZ_SEEDS, if that is set. */
void fuzz_seed(const void *head, size_t head_len, const void *body, size_t body_len);

#ifdef __cplusplus
}
#endif

#endif
