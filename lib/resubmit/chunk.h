/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a scan does with one chunk. The device and the host both run this:
 *
 *   sode_chunk_lay_out, and find an arena of `size` bytes
 *   fill sode_chunk_input(), and sode_chunk_prepare, in either order
 *   sode_chunk_run
 *
 * Those set every byte of the arena, so it may have held anything before.
 */

#ifndef SODE_RESUBMIT_CHUNK_H
#define SODE_RESUBMIT_CHUNK_H

#include "resubmit/chain.h"
#include "sode/scan.h"

#define SODE_DEFAULT_CHUNK (1U << 20)

#define SODE_CHUNK_LAST (1U << 0)

/* Part of the wire format. */
struct sode_chunk_spec {
	uint64_t offset;
	uint32_t length;
	uint32_t capacity;
	uint32_t params_len;
	uint32_t fuel;
	/* SODE_CHUNK_* */
	uint32_t flags;
	uint32_t timeout_ms;
};

/* Belongs to whichever thread is working on it. */
struct sode_chunk {
	/* Set by the owner. The arena is aligned to 4 KiB. */
	const struct sode_code *code;
	struct sode_chunk_spec spec;
	uint8_t *arena;

	/* The output is last, so that a write past its capacity faults. */
	uint32_t params_at;
	uint32_t input_at;
	uint32_t output_at;
	uint32_t size;

	/* After the run. The failure's cause is 0 if it succeeded. */
	uint32_t output_len;
	uint32_t fuel_used;
	struct sode_failure failure;
};

/* Returns 0, or -EINVAL or -E2BIG with a message that names the field. */
int sode_chunk_spec_check(const struct sode_chunk_spec *spec);

void sode_chunk_lay_out(struct sode_chunk *chunk);

/* Sets all of the arena but the input. */
void sode_chunk_prepare(struct sode_chunk *chunk, const void *params);

/* The same, for a caller that clears the output itself. */
void sode_chunk_prepare_prefix(struct sode_chunk *chunk, const void *params);

/* Returns whether it succeeded. `watch` may be NULL. */
bool sode_chunk_run(struct sode_chunk *chunk, struct sode_watch *watch);

static inline uint8_t *
sode_chunk_input(const struct sode_chunk *chunk)
{
	return chunk->arena + chunk->input_at;
}

static inline uint8_t *
sode_chunk_output(const struct sode_chunk *chunk)
{
	return chunk->arena + chunk->output_at;
}

#endif
