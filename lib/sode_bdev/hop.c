/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/hop.h"

#include "spdk/env.h"
#include "spdk/util.h"

/* The reads of a hop go to the media together. */
static void
book_reads(struct sode_slot *slot)
{
	const struct sode_profile *profile = &slot->channel->pacer.profile;

	/* Neither the reads' places nor their lengths then matter. */
	if (profile->media.units == 0 && profile->media.read.chunk_ns == 0) {
		slot->io->timing.time += profile->media.read.delay_ns;
	} else {
		sode_slot_book_reads(slot, sode_chain_cursor(&slot->chain), SODE_MAX_DATA);
	}
}

static void
advance(struct sode_timing *timing)
{
	struct sode_slot *slot = sode_slot_of(timing);
	struct sode_channel *channel = slot->channel;
	uint64_t now = spdk_thread_get_last_tsc(channel->thread);
	bool modelled = sode_slot_is_modelled(slot);
	enum sode_step step = slot->step;

	if ((step == SODE_STEP_READ && now > slot->deadline) ||
	    (modelled && timing->time > timing->limit)) {
		slot->chain.failure = (struct sode_failure){.cause = SODE_CAUSE_DEADLINE};
		step = SODE_STEP_FAILED;
	}
	if (step != SODE_STEP_READ) {
		sode_run_reply(slot, step == SODE_STEP_DONE ? SODE_REPLY_DONE : SODE_REPLY_FAILED);
	} else if (channel->device->removing) {
		sode_run_abort(slot, SODE_STATUS_REMOVED);
	} else if (now > slot->yield_at || sode_slot_is_full(slot)) {
		sode_run_reply(slot, SODE_REPLY_YIELD);
	} else {
		slot->read_since = modelled ? timing->time : now;
		if (modelled && slot->chain.read_count > 0) {
			book_reads(slot);
		}
		sode_observe_read(slot);
		sode_reader_start(slot);
	}
}

void
sode_hop_advance(struct sode_slot *slot, enum sode_step step)
{
	struct sode_pacer *pacer = &slot->channel->pacer;
	struct sode_timing *timing = &slot->io->timing;

	slot->step = step;
	if (timing->generation != pacer->generation) {
		sode_pacer_begin(pacer, timing);
		sode_dispatch_refresh(slot);
	}
	if (pacer->generation != 0) {
		timing->limit = sode_clock_ns(&pacer->clock, slot->deadline);
	}
	if (step == SODE_STEP_READ) {
		sode_reader_prefetch(slot);
		sode_pacer_catch_up(pacer, timing);
	}
	sode_slot_wait(slot, SODE_TURN_MEDIA_OR_LINK, advance);
}

static void
place_hop(struct sode_timing *timing)
{
	struct sode_slot *slot = sode_slot_of(timing);

	slot->channel->usage.hops++;
	if (!sode_reader_finish(slot)) {
		sode_run_abort(slot, slot->read_status);
	} else if (!slot->channel->device->pushdown ||
		   sode_dispatch_place(slot) == SODE_SIDE_HOST) {
		sode_observe_place(slot, SODE_SIDE_HOST);
		sode_run_reply(slot, SODE_REPLY_OFFLOAD);
	} else {
		sode_observe_place(slot, SODE_SIDE_DEVICE);
		sode_short_cut_offer(slot);
		sode_tasks_start(slot);
	}
}

/* A base that is slower than the modelled media holds the chain up, and that is lag. */
static void
data_arrived(struct sode_channel *channel, struct sode_slot *slot)
{
	struct sode_timing *timing = &slot->io->timing;
	bool is_memory = channel->device->base.memory != NULL;
	uint64_t read_ns = 0;

	if (sode_slot_is_modelled(slot)) {
		if (!is_memory && sode_pacer_now(&channel->pacer) > timing->time) {
			timing->lag_ns += channel->pacer.now - timing->time;
			timing->time = channel->pacer.now;
		}
		read_ns = timing->time - slot->read_since;
	} else if (!is_memory && timing->generation == 0) {
		read_ns =
			sode_clock_ns(&channel->pacer.clock,
				      spdk_thread_get_last_tsc(channel->thread) - slot->read_since);
	}
	channel->read_ns = read_ns > 0 ? sode_average(channel->read_ns, read_ns, 4) : 0;
	sode_slot_wait(slot, SODE_TURN_PROCESSOR, place_hop);
}

/* The chains take turns, a hop each, so that one's read overlaps the others' tasks. */
static void
take_turns(struct sode_channel *channel)
{
	int64_t budget = SODE_POLL_BUDGET;
	struct sode_slot *slot;

	while (budget > 0 && !(TAILQ_EMPTY(&channel->arriving) && TAILQ_EMPTY(&channel->ready))) {
		while (budget > 0 && (slot = TAILQ_FIRST(&channel->arriving)) != NULL) {
			if (sode_short_cut_is_open(channel, slot)) {
				sode_short_cut_take(channel, &budget);
				continue;
			}
			TAILQ_REMOVE(&channel->arriving, slot, link);
			if (channel->clients.contended && sode_client_defer(slot, false)) {
				continue;
			}
			sode_hop_charge(channel, slot->client, 1 + slot->chain.data_len / 16,
					&budget);
			data_arrived(channel, slot);
		}
		while ((slot = TAILQ_FIRST(&channel->ready)) != NULL) {
			struct sode_client *client = slot->client;

			TAILQ_REMOVE(&channel->ready, slot, link);
			if (channel->clients.contended && sode_client_defer(slot, true)) {
				continue;
			}
			sode_hop_charge(channel, client,
					SODE_HOP_COST + (uint64_t)sode_tasks_run_ready(slot),
					&budget);
			if (budget <= 0) {
				break;
			}
		}
	}
}

static bool
keep_time(struct sode_channel *channel)
{
	struct sode_pacer *pacer = &channel->pacer;
	struct sode_timing *timing;
	bool busy = false;

	sode_pacer_start_slice(pacer);
	while ((timing = sode_pacer_take(pacer)) != NULL) {
		bool is_hop = sode_slot_of(timing) != NULL;
		uint64_t start = pacer->now;

		timing->resume(timing);
		take_turns(channel);
		sode_pacer_now(pacer);
		channel->usage.hops_ns += is_hop ? pacer->now - start : 0;
		busy = true;
	}
	return busy;
}

int
sode_hop_poll(void *arg)
{
	struct sode_channel *channel = arg;
	struct sode_pacer *pacer = &channel->pacer;
	struct sode_usage *usage = &channel->usage;
	bool busy = sode_io_copy_all(channel);

	if (pacer->generation != channel->device->emulator.generation) {
		sode_pacer_adopt(pacer);
	}
	if (usage->hops + usage->commands >= SODE_USAGE_PERIOD) {
		sode_usage_update(usage, &pacer->clock);
	}
	if (channel->clients.contended) {
		busy |= sode_clients_grant(channel);
	}
	if (!TAILQ_EMPTY(&channel->arriving) || !TAILQ_EMPTY(&channel->ready)) {
		uint64_t start = spdk_get_ticks();

		take_turns(channel);
		usage->hops_ns += sode_clock_since(&pacer->clock, start);
		busy = true;
	}
	if (pacer->steps.count + pacer->releases.count > 0) {
		busy |= keep_time(channel);
	}
	channel->own_processor.lane.activity += busy;
	return busy ? SPDK_POLLER_BUSY : SPDK_POLLER_IDLE;
}
