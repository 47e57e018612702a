/* SPDX-License-Identifier: BSD-3-Clause */

/* Recording the device's part of a traced chain. All but the first need a chain with a tracer. */

#ifndef SODE_BDEV_TRACE_H
#define SODE_BDEV_TRACE_H

#include "sode_bdev/hop.h"

/* Gives a chain that has just begun a tracer. */
void sode_trace_attach(struct sode_slot *slot);

/* For a hop that has just been placed on the device, and once its tasks have run. */
void sode_trace_begin_hop(struct sode_slot *slot);
void sode_trace_end_hop(struct sode_slot *slot);

/* Writes the records into a reply at `out`, and returns their length. */
uint32_t sode_trace_reply(struct sode_slot *slot, enum sode_reply_kind kind, uint8_t *out);

/* Takes the tracer away, once its records are in the reply or no longer wanted. */
void sode_trace_detach(struct sode_slot *slot);

#endif
