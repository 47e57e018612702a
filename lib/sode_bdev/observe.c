/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/observe.h"

#include "spdk/util.h"

void
sode_observe_miss(struct sode_slot *slot, uint64_t program, enum sode_figure figure)
{
	sode_ledger_count(&slot->channel->device->stats.ledger, program, figure);
	sode_tpoint(SODE_TPOINT_MISS, slot->io, 0, program,
		    figure == SODE_FIGURE_MAP_MISSES ? "map" : "program");
}

void
sode_observe_arrive(struct sode_slot *slot)
{
	struct sode_io *io = slot->io;

	io->tally_key = slot->program->account->key;
	slot->stay = (struct sode_stay){
		.request_len = io->cmd.opcode == SODE_OP_RUN_INLINE ? 0 : slot->message_len,
		.has_tpoints = sode_tpoints_are_on(),
	};
}

void
sode_observe_begin(struct sode_slot *slot)
{
	struct sode_io *io = slot->io;

	sode_tpoint(SODE_TPOINT_BEGIN, io, slot->stay.request_len, io->tally_key.program,
		    slot->chain.hop);
	if (slot->chain.hop == 0) {
		sode_tally_add(sode_io_tally(io), SODE_FIGURE_CHAINS, 1);
	} else {
		sode_count(&slot->channel->stats, SODE_COUNT_RETURNS);
	}
}

void
sode_observe_tpoint(const struct sode_slot *slot, enum sode_tpoint tpoint, enum sode_side side)
{
	const struct sode_chain *chain = &slot->chain;

	if (tpoint == SODE_TPOINT_READ) {
		sode_tpoint(SODE_TPOINT_READ, slot->io, chain->data_len, chain->hop,
			    chain->read_count);
	} else if (tpoint == SODE_TPOINT_PLACE) {
		sode_tpoint(SODE_TPOINT_PLACE, slot->io, 0,
			    side == SODE_SIDE_HOST ? "host" : "device");
	} else {
		sode_tpoint(SODE_TPOINT_HOP, slot->io, 0, sode_chain_hop_fuel(chain),
			    slot->timed ? (uint32_t)slot->hop_ns : 0);
	}
}

static inline struct sode_tally *
end_stay(const struct sode_slot *slot, uint64_t reply_len)
{
	struct sode_tally *tally = sode_io_tally(slot->io);

	sode_tally_add(tally, SODE_FIGURE_DEVICE_HOPS, slot->stay.hops);
	sode_tally_add(tally, SODE_FIGURE_BYTES_READ, slot->stay.bytes_read);
	sode_tally_add(tally, SODE_FIGURE_BYTES_MOVED, slot->stay.request_len + reply_len);
	return tally;
}

void
sode_observe_reply(struct sode_slot *slot, uint32_t len)
{
	static const char *const kinds[] = {
		[SODE_REPLY_DONE] = "done",
		[SODE_REPLY_OFFLOAD] = "offload",
		[SODE_REPLY_FAILED] = "failed",
		[SODE_REPLY_YIELD] = "yield",
	};
	const struct sode_wire_reply *reply = (const struct sode_wire_reply *)slot->message;
	/* A short reply is padded to what the client asked for. */
	struct sode_tally *tally = end_stay(slot, spdk_max(len, slot->io->nbytes));

	if (reply->kind == SODE_REPLY_OFFLOAD) {
		sode_tally_add(tally, SODE_FIGURE_REVERSE_OFFLOADS, 1);
	} else if (reply->kind == SODE_REPLY_FAILED) {
		sode_tally_add(tally, SODE_FIGURE_FAILED_CHAINS, 1);
	} else if (reply->kind == SODE_REPLY_YIELD) {
		sode_count(&slot->channel->stats, SODE_COUNT_YIELDS);
	}
	if (reply->report.residence_ns != 0) {
		sode_tally_latency(tally, reply->report.residence_ns, SODE_STAY_PERIOD);
	}
	sode_tpoint(SODE_TPOINT_REPLY, slot->io, len, kinds[reply->kind], reply->hops);
}

void
sode_observe_abort(struct sode_slot *slot, enum sode_status status)
{
	sode_tally_add(end_stay(slot, 0), SODE_FIGURE_FAILED_CHAINS, 1);
	sode_tpoint(SODE_TPOINT_ABORT, slot->io, 0, status);
}

/* Its hops will be counted when they have been run again. */
void
sode_observe_restart(struct sode_slot *slot)
{
	sode_count(&slot->channel->stats, SODE_COUNT_RESTARTS);
	sode_tpoint(SODE_TPOINT_ABORT, slot->io, 0, SODE_STATUS_EXPIRED);
}

void
sode_observe_release(struct sode_io *io, uint64_t stay_ns, uint64_t lag_ns)
{
	sode_tally_latency(sode_io_tally(io), stay_ns, 1);
	sode_tpoint(SODE_TPOINT_RELEASE, io, 0, lag_ns);
}
