/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What each step of a chain's stay leaves in the statistics and in the trace. A stay is added up in
 * its slot, and reaches the program's tally when it ends.
 */

#ifndef SODE_BDEV_OBSERVE_H
#define SODE_BDEV_OBSERVE_H

#include "sode_bdev/slot.h"
#include "sode_bdev/tracepoints.h"

/* With no profile, one stay in this many is timed, for the host's round trip and the histogram. */
#define SODE_STAY_PERIOD 7

/* `figure` says which cache missed. */
void sode_observe_miss(struct sode_slot *slot, uint64_t program, enum sode_figure figure);

/* A run has found its program, and then its chain has been restored. */
void sode_observe_arrive(struct sode_slot *slot);
void sode_observe_begin(struct sode_slot *slot);

/* Each ends the stay. The reply is the first `len` bytes of the slot's message. */
void sode_observe_reply(struct sode_slot *slot, uint32_t len);
void sode_observe_abort(struct sode_slot *slot, enum sode_status status);
void sode_observe_restart(struct sode_slot *slot);

/* Under a profile, the reply leaves later. Its slot has moved on by then. */
void sode_observe_release(struct sode_io *io, uint64_t stay_ns, uint64_t lag_ns);

/* Records a hop's READ, PLACE or HOP. It is out of line so that the hop's code stays small. */
__attribute__((cold)) void sode_observe_tpoint(const struct sode_slot *slot,
					       enum sode_tpoint tpoint, enum sode_side side);

static inline struct sode_tally *
sode_io_tally(const struct sode_io *io)
{
	return sode_sheet_tally(&io->channel->stats.sheet, io->tally_key);
}

static inline void
sode_observe_read(const struct sode_slot *slot)
{
	if (slot->stay.has_tpoints) {
		sode_observe_tpoint(slot, SODE_TPOINT_READ, SODE_SIDE_DEVICE);
	}
}

/* The hop's data has come. */
static inline void
sode_observe_place(struct sode_slot *slot, enum sode_side side)
{
	slot->stay.bytes_read += slot->chain.data_len;
	if (slot->stay.has_tpoints) {
		sode_observe_tpoint(slot, SODE_TPOINT_PLACE, side);
	}
}

/* Chooses whether to count the events of the hop's tasks, once `timed` is known. */
static inline void
sode_observe_tasks(struct sode_slot *slot, bool modelled)
{
	slot->counted = slot->timed && sode_tally_wants_events(sode_io_tally(slot->io), modelled);
}

static inline void
sode_observe_hop(struct sode_slot *slot)
{
	slot->stay.hops++;
	if (slot->timed) {
		sode_tally_hop(sode_io_tally(slot->io), slot->hop_ns,
			       slot->counted ? &slot->events : NULL);
	}
	if (slot->stay.has_tpoints) {
		sode_observe_tpoint(slot, SODE_TPOINT_HOP, SODE_SIDE_DEVICE);
	}
}

#endif
