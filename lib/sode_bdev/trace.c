/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/trace.h"

#include "resubmit/trace.h"

/* A tracer works in the end of its slot's message, clear of the trail that grows from the start. */
#define TRACER_AT ((SODE_MAX_MESSAGE - sizeof(struct sode_tracer)) & ~63UL)

_Static_assert(sizeof(struct sode_wire_reply) + SODE_MAX_TRAIL <= TRACER_AT, "a tracer fits");

void
sode_trace_attach(struct sode_slot *slot)
{
	const struct sode_pacer *pacer = &slot->channel->pacer;

	sode_tracer_attach(&slot->chain, slot->message + TRACER_AT,
			   pacer->generation != 0 ? pacer->profile.processors.slowdown : 1);
}

/* For a hop that has just been placed. */
static void
note_reads(const struct sode_slot *slot)
{
	const struct sode_channel *channel = slot->channel;
	const struct sode_timing *timing = &slot->io->timing;
	uint64_t ns = 0;

	/* Reads that began under a profile that has since gone have no time. */
	if (sode_slot_is_modelled(slot)) {
		ns = timing->time - slot->read_since;
	} else if (timing->generation == 0) {
		ns = sode_clock_ns(&channel->pacer.clock,
				   spdk_thread_get_last_tsc(channel->thread) - slot->read_since);
	}
	sode_tracer_note_reads(&slot->chain, ns);
}

void
sode_trace_begin_hop(struct sode_slot *slot)
{
	note_reads(slot);
	sode_tracer_begin_hop(&slot->chain);
}

void
sode_trace_end_hop(struct sode_slot *slot)
{
	sode_tracer_end_hop(&slot->chain);
	/* The chain takes its records to the host, and comes back for more. */
	if (!sode_tracer_has_room(&slot->chain)) {
		slot->yield_at = 0;
	}
}

uint32_t
sode_trace_reply(struct sode_slot *slot, enum sode_reply_kind kind, uint8_t *out)
{
	const struct sode_tracer *tracer = slot->chain.tracer;

	if (kind == SODE_REPLY_OFFLOAD) {
		note_reads(slot);
	}
	memcpy(out, tracer->records, tracer->len);
	return tracer->len;
}

/* Later requests will have this slot's key, and its own wipe stops short of the tracer. */
void
sode_trace_detach(struct sode_slot *slot)
{
	struct sode_tracer *tracer = slot->chain.tracer;

	if (slot->closed_keys != 0) {
		memset(tracer, 0, offsetof(struct sode_tracer, records) + tracer->len);
	}
	slot->chain.tracer = NULL;
}
