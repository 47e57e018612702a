/* SPDX-License-Identifier: BSD-3-Clause */

/* Which versions of the wire format this side speaks. docs/wire.md says how they differ. */

#ifndef SODE_RESUBMIT_VERSION_H
#define SODE_RESUBMIT_VERSION_H

#include <stdbool.h>
#include <stdint.h>

/* The first that was released, which every later release must go on speaking, and the newest. */
#define SODE_WIRE_OLDEST 2
#define SODE_WIRE_VERSION 3

/* From this one on, a client is told that pushdown is off. */
#define SODE_WIRE_KNOWS_SWITCH 3

struct sode_wire_versions {
	uint8_t oldest;
	uint8_t newest;
};

/* It is alone in its file, so that tests can link a peer of other versions. */
struct sode_wire_versions sode_wire_versions(void);

/* Of the versions that this side speaks, the nearest to the other side's. */
static inline uint8_t
sode_wire_nearest(uint32_t version)
{
	struct sode_wire_versions ours = sode_wire_versions();

	return version < ours.oldest   ? ours.oldest
	       : version > ours.newest ? ours.newest
				       : (uint8_t)version;
}

static inline bool
sode_wire_speaks(uint32_t version)
{
	return sode_wire_nearest(version) == version;
}

#endif
