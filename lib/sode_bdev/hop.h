/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A chain's way through the device:
 *
 *   run.c     decodes the request
 *   reader.c  reads a hop's data
 *   hop.c     places the hop, runs its task, and goes back to the reader
 *   run.c     encodes the reply
 */

#ifndef SODE_BDEV_HOP_H
#define SODE_BDEV_HOP_H

#include "sode_bdev/slot.h"

/* Starts the planned reads. The slot then joins the channel's `arriving` list. */
void sode_reader_start(struct sode_slot *slot);

/* For a slot taken off that list: completes its data. Returns false after a media error. */
bool sode_reader_finish(struct sode_slot *slot);

/* Acts on the verdict of a plan or a step. */
void sode_hop_advance(struct sode_slot *slot, enum sode_step step);

/* The poller that places hops and runs this thread's own tasks. */
int sode_hop_poll(void *channel);

/* Each ends the chain's stay on the device. */
void sode_run_reply(struct sode_slot *slot, enum sode_reply_kind kind);
void sode_run_abort(struct sode_slot *slot, enum sode_status status);

#endif
