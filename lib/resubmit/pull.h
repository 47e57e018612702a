/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A pull is a chain whose program runs only once. A hop goes on from the call that ended the last,
 * and ends at the next read, which lands where the program asked for it. Hop 0 has no read.
 *
 * Its scratch holds the parameters, its data is the working memory, and its trail is the output.
 */

#ifndef SODE_RESUBMIT_PULL_H
#define SODE_RESUBMIT_PULL_H

#include "program/helper.h"
#include "resubmit/chain.h"

#define SODE_DEFAULT_PULL_MEMORY (64U << 10)
#define SODE_MAX_PULL_TIMEOUT_MS 3600000U

/* A hop that has returned this much, and has more, ends with no read. */
#define SODE_HOP_OUTPUT SODE_MAX_TRACED_TRAIL

/* One hop, as the program's helpers see it. It changes nothing in the chain but the arena. */
struct sode_puller {
	struct sode_service service;
	const struct sode_chain *chain;
	/* The program's pointers to these. */
	uint64_t params;
	uint64_t memory;
	/* What it has put at the chain's `trail`. */
	uint32_t returned;
	/* After a pause: why it cannot go on, or else the read that it waits for, if any. */
	struct sode_failure failure;
	struct sode_trail_entry read;
	uint8_t *destination;
};

/* For a chain that has just begun: puts it before hop 0, with file 0's bytes as the zone. */
enum sode_step sode_pull_start(struct sode_chain *chain, uint32_t block_size, const void *params,
			       uint32_t params_len);

/* Whether a spec from the wire, which is within a chain's limits, is that of a pull. */
bool sode_pull_spec_is_valid(const struct sode_chain_spec *spec);

/* Whether a state from the wire can go on, with `read_count` of the chain's reads. */
bool sode_pull_can_resume(const struct sode_chain *chain, uint32_t read_count);

/* sode_chain_step() for a pull. When it is done, the scratch starts with a copy of `pull`. */
enum sode_step sode_pull_step(struct sode_chain *chain);

/* Whether the next hop's output is sure to fit in a reply that already has `held` bytes of it. */
bool sode_pull_has_room(const struct sode_chain *chain, size_t held);

#endif
