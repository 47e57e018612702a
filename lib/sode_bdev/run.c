/* SPDX-License-Identifier: BSD-3-Clause */

/* A chain's arrival on the device, and its reply. Nothing from the wire is trusted. */

#include "sode_bdev/hop.h"
#include "sode_bdev/trace.h"
#include "spdk/env.h"
#include "spdk/util.h"

/* SPDK cannot pause a subsystem, or shut down, while a command is outstanding. */
#define MAX_STAY_MS 500

static bool
decode(const struct sode_slot *slot, struct sode_decoded_run *run)
{
	const struct sode_wire_cmd *cmd = &slot->io->cmd;

	return cmd->policy <= sode_policy_count() &&
	       slot->io->nbytes >= sizeof(struct sode_wire_reply) &&
	       sode_wire_decode_run(cmd, slot->message, slot->message_len, run);
}

/* Returns a bit for each file whose map is missing. */
static uint32_t
find_maps(struct sode_slot *slot, const uint64_t *ids, uint32_t count)
{
	struct sode_channel *channel = slot->channel;
	uint32_t missing = 0;

	slot->epoch = 0;
	for (uint32_t i = 0; i < count; i++) {
		struct sode_cache_entry *entry =
			sode_cache_get(&channel->device->maps, &channel->maps, ids[i]);
		struct sode_cached_map *cached;

		if (entry == NULL) {
			missing |= 1U << i;
			continue;
		}
		cached = SPDK_CONTAINEROF(entry, struct sode_cached_map, entry);
		slot->maps[slot->map_count++] = cached;
		slot->chain.maps[i] = cached->map;
		if (cached->epoch != 0 && (slot->epoch == 0 || cached->epoch < slot->epoch)) {
			slot->epoch = cached->epoch;
		}
	}
	return missing;
}

bool
sode_slot_resolve(struct sode_slot *slot, uint64_t program, const uint64_t *maps,
		  uint32_t map_count)
{
	struct sode_channel *channel = slot->channel;
	struct sode_cache_entry *entry =
		sode_cache_get(&channel->device->programs, &channel->programs, program);
	uint32_t missing;

	if (entry == NULL) {
		sode_observe_miss(slot, program, SODE_FIGURE_PROGRAM_MISSES);
		sode_slot_finish(slot, SODE_STATUS_NO_PROGRAM, 0);
		return false;
	}
	slot->program = SPDK_CONTAINEROF(entry, struct sode_cached_program, entry);
	missing = find_maps(slot, maps, map_count);
	if (missing != 0) {
		sode_observe_miss(slot, program, SODE_FIGURE_MAP_MISSES);
		sode_slot_finish(slot, SODE_STATUS_NO_MAP, missing);
	}
	return missing == 0;
}

static enum sode_step
begin_inline(struct sode_chain *chain, const struct sode_wire_cmd *cmd)
{
	memcpy(sode_chain_scratch(chain), &cmd->input, sizeof(cmd->input));
	chain->reads[0] = (struct sode_trail_entry){
		.offset = cmd->packed.offset,
		.length = (uint32_t)cmd->packed.length + 1,
	};
	return sode_chain_plan(chain, 1);
}

static void
begin(struct sode_slot *slot, const struct sode_decoded_run *run)
{
	struct sode_channel *channel = slot->channel;
	const struct sode_wire_cmd *cmd = &slot->io->cmd;
	struct sode_chain *chain = &slot->chain;
	uint64_t now = spdk_thread_get_last_tsc(channel->thread);
	uint64_t ticks_per_ms = spdk_get_ticks_hz() / 1000;
	enum sode_step step;

	chain->code = slot->program->code;
	chain->spec = run->header.spec;
	sode_chain_begin(chain);
	if (cmd->opcode == SODE_OP_RUN_INLINE) {
		step = begin_inline(chain, cmd);
	} else if (!sode_wire_decode_state(chain, run->state.next, run->state.left, &step)) {
		sode_slot_finish(slot, SODE_STATUS_MALFORMED, 0);
		return;
	}
	/* The request has been consumed, so the reply can grow in its place. */
	chain->trail = slot->message + sizeof(struct sode_wire_reply);
	if (chain->spec.trace != SODE_TRACING_NONE) {
		sode_trace_attach(slot);
	}

	sode_long_hop_prepare(slot);
	slot->first_hop = chain->hop;
	slot->short_cuts = 0;
	slot->is_sample = false;
	slot->policy = sode_policy_at(cmd->policy > 0 ? cmd->policy - 1U
						      : channel->device->default_policy);
	slot->deadline = now + chain->spec.timeout_ms * ticks_per_ms;
	slot->yield_at = now + MAX_STAY_MS * ticks_per_ms;
	sode_observe_begin(slot);
	slot->io->slot = slot;
	sode_dispatch_begin(slot);
	sode_hop_advance(slot, step);
}

void
sode_run_start(struct sode_slot *slot)
{
	struct sode_decoded_run run;

	if (!decode(slot, &run)) {
		sode_slot_finish(slot, SODE_STATUS_MALFORMED, 0);
		return;
	}
	if (!sode_slot_resolve(slot, run.header.program, run.maps, run.header.spec.file_count)) {
		return;
	}
	sode_observe_arrive(slot);
	if (sode_slot_is_fenced(slot)) {
		sode_run_abort(slot, SODE_STATUS_FENCED);
	} else {
		begin(slot, &run);
	}
}

static void
leave_without_reply(struct sode_slot *slot, enum sode_status status)
{
	if (slot->chain.tracer != NULL) {
		sode_trace_detach(slot);
	}
	sode_dispatch_end(slot);
	sode_slot_finish(slot, status, 0);
}

void
sode_run_abort(struct sode_slot *slot, enum sode_status status)
{
	sode_observe_abort(slot, status);
	leave_without_reply(slot, status);
}

void
sode_run_restart(struct sode_slot *slot)
{
	sode_observe_restart(slot);
	leave_without_reply(slot, SODE_STATUS_EXPIRED);
}

void
sode_run_reply(struct sode_slot *slot, enum sode_reply_kind kind)
{
	struct sode_wire_reply *reply = (struct sode_wire_reply *)slot->message;
	struct sode_chain *chain = &slot->chain;
	uint8_t *start = (uint8_t *)(reply + 1);
	uint8_t *end = kind == SODE_REPLY_FAILED ? start : chain->trail;

	/* A new writer may have reused the blocks while the chain was reading them. */
	if (sode_slot_is_fenced(slot)) {
		sode_run_abort(slot, SODE_STATUS_FENCED);
		return;
	}
	if (slot->channel->device->base.zones != NULL &&
	    !sode_zones_guard_maps(slot->io, chain->maps, slot->map_count)) {
		sode_run_abort(slot, SODE_STATUS_ZONE_RESET);
		return;
	}
	*reply = (struct sode_wire_reply){
		.kind = kind,
		.hops = chain->hop - slot->first_hop,
		.trail_len = (uint32_t)(end - start),
		.report = sode_dispatch_report(slot, kind),
	};
	sode_dispatch_end(slot);
	if (chain->tracer != NULL) {
		reply->trace_len = sode_trace_reply(slot, kind, end);
		end += reply->trace_len;
		sode_trace_detach(slot);
	}
	switch (kind) {
	case SODE_REPLY_DONE:
		reply->data_len = sode_chain_data_out(chain);
		end = sode_wire_append(end, sode_chain_scratch(chain), chain->spec.result_len);
		end = sode_wire_append(end, sode_chain_data(chain), reply->data_len);
		break;
	case SODE_REPLY_OFFLOAD:
		end = sode_wire_encode_state(end, chain, true);
		break;
	case SODE_REPLY_YIELD:
		end = sode_wire_encode_state(end, chain, false);
		break;
	case SODE_REPLY_FAILED:
		end = sode_wire_append(end, &chain->failure, sizeof(chain->failure));
		break;
	}
	sode_observe_reply(slot, (uint32_t)(end - slot->message));
	sode_slot_reply_or_park(slot, (uint32_t)(end - slot->message));
}
