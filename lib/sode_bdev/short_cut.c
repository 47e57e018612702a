/* SPDX-License-Identifier: BSD-3-Clause */

/* Hops of a brief program on a RAM disk, without the steps that would cost more than their tasks.
 */

#include "sode_bdev/hop.h"

/* The hops that follow one of a brief program without being placed. */
#define SHORT_CUTS 7
/* So many take those in turn. That hides their reads, and their replies leave before the rest's. */
#define GROUP 6

/* Whether the chain's next hops need nothing but their reads and their tasks. */
static bool
is_simple(const struct sode_slot *slot)
{
	const struct sode_channel *channel = slot->channel;

	return channel->pacer.generation == 0 && channel->device->base.memory != NULL &&
	       channel->device->processor_count == 0 && slot->view.task_ns > 0 &&
	       slot->view.task_ns < SODE_BRIEF_TASK_NS && slot->chain.spec.job_count == 0 &&
	       slot->chain.tracer == NULL && !slot->stay.has_tpoints &&
	       (slot->policy == sode_policy_at(SODE_POLICY_AUTO) ||
		slot->policy == sode_policy_at(SODE_POLICY_DEVICE));
}

void
sode_short_cut_offer(struct sode_slot *slot)
{
	slot->short_cuts = is_simple(slot) ? SHORT_CUTS : 0;
}

/* A whole hop of a simple chain, whose data has arrived. Returns whether another can follow. */
static bool
run_hop(struct sode_channel *channel, struct sode_slot *slot, int64_t *budget)
{
	enum sode_step step;

	/* The group's other hops may have turned out to be long. */
	if (*budget <= -SODE_POLL_BUDGET) {
		TAILQ_INSERT_TAIL(&channel->arriving, slot, link);
		return false;
	}
	if (channel->clients.contended && sode_client_defer(slot, false)) {
		return false;
	}
	/* A hop that is to be timed takes the long way. */
	if (sode_meter_wants_sample(&slot->program->meter, &channel->tasks_until_sample)) {
		slot->short_cuts = 0;
		slot->is_sample = true;
		TAILQ_INSERT_TAIL(&channel->arriving, slot, link);
		return false;
	}
	slot->short_cuts--;
	channel->usage.hops++;
	channel->usage.tasks_ns += slot->view.task_ns;
	slot->stay.bytes_read += slot->chain.data_len;
	sode_reader_finish(slot);
	step = sode_task_run_untimed(slot);
	sode_hop_charge(channel, slot->client,
			SODE_HOP_COST + slot->chain.data_len / 16 + slot->chain.fuel_used, budget);
	sode_stats_note_fuel(&channel->device->stats, slot->chain.fuel_used);
	if (slot->long_task != SODE_NO_TASK) {
		sode_long_hop_start(slot);
		return false;
	}
	slot->stay.hops++;
	/* Its deadline can wait for the last of these hops. */
	if (step == SODE_STEP_READ && slot->short_cuts > 0 && !sode_slot_is_full(slot)) {
		sode_reader_prefetch(slot);
		return true;
	}
	sode_hop_advance(slot, step);
	return false;
}

void
sode_short_cut_take(struct sode_channel *channel, int64_t *budget)
{
	struct sode_slot *group[GROUP], *slot;
	uint32_t count = 0;

	while (count < GROUP && (slot = TAILQ_FIRST(&channel->arriving)) != NULL &&
	       sode_short_cut_is_open(channel, slot)) {
		TAILQ_REMOVE(&channel->arriving, slot, link);
		group[count++] = slot;
	}
	while (count > 0) {
		uint32_t left = 0;

		for (uint32_t i = 0; i < count; i++) {
			group[left] = group[i];
			left += run_hop(channel, group[i], budget);
		}
		count = left;
	}
}
