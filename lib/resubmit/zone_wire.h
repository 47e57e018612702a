/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the wire format adds for a zoned namespace. docs/wire.md describes it.
 *
 * Such a namespace has no lease. Its epoch is a count of resets, which starts at a random number. A
 * read or a map carries the epoch at which its sender last looked, and holds until a zone under it
 * is reset, or the target restarts.
 */

#ifndef SODE_RESUBMIT_ZONE_WIRE_H
#define SODE_RESUBMIT_ZONE_WIRE_H

#include "resubmit/wire.h"

/* In dword 13 of NVMe's Zone Management Send, and of its Receive. */
#define SODE_NVME_SELECT_ALL (1U << 8)
#define SODE_NVME_PARTIAL_REPORT (1U << 16)

/* The reply to SODE_OP_ZONE_STATE, which names `message_len` bytes from `offset`. */
struct sode_wire_zone_state {
	uint64_t epoch;
	/* The oldest epoch that still holds for all those bytes. */
	uint64_t valid_from;
	/* The bytes that the zone at `offset` holds, and can hold. */
	uint64_t written;
	uint64_t capacity;
};

/* SODE_OP_ZONE_CLAIM's `epoch` is where in the zone the append must start, or this. */
#define SODE_ZONE_ANYWHERE UINT64_MAX

/* For an offset from the user, which must not be taken for that. */
static inline uint64_t
sode_zone_exactly(uint64_t offset)
{
	return offset == SODE_ZONE_ANYWHERE ? offset - 1 : offset;
}

static inline bool
sode_zone_epoch_holds(const struct sode_wire_zone_state *state, uint64_t epoch)
{
	return state->valid_from <= epoch && epoch <= state->epoch;
}

#endif
