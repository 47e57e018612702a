/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Whether a scan of a descriptor is quicker without the device. Both sides may draw on one disk and
 * even on the same cores, which neither side's pace shows. So the host now and then has a turn
 * alone.
 */

#ifndef SODE_RESUBMIT_DUEL_H
#define SODE_RESUBMIT_DUEL_H

#include <stdbool.h>
#include <stdint.h>

/* Sums over a turn's chunks. */
struct sode_duel_turn {
	uint32_t chunks;
	double ns, bytes, cached_bytes, host_bytes;
};

/* All zeros uses both sides. */
struct sode_duel {
	bool host_alone;
	/* That is on trial, against the `held` turn. */
	bool challenging;
	struct sode_duel_turn turn;
	/* The turn before the last challenge. */
	struct sode_duel_turn held;
	/* The turns since the last challenge, and how many more than usual the next waits for. */
	uint32_t turns;
	uint32_t respite;
	/* The chunks to pass over, which were placed before the last change. */
	uint32_t stragglers;
	uint64_t last_end;
};

/* A chunk was placed at `start`, and was done at `end`. */
void sode_duel_hear(struct sode_duel *duel, uint32_t length, bool cached, bool on_host,
		    uint64_t start, uint64_t end);

#endif
