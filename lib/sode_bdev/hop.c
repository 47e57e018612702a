/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/hop.h"

#include "spdk/env.h"
#include "spdk/util.h"

/* Reading the clock costs as much as a light task. The period is prime, to visit every hop. */
#define SAMPLE_PERIOD 31

/* How much one poll may do before the reactor's other pollers get a turn, in units of fuel. */
#define POLL_BUDGET 32768
#define HOP_COST 256

void
sode_hop_advance(struct sode_slot *slot, enum sode_step step)
{
	struct sode_channel *channel = slot->channel;
	uint64_t now = spdk_thread_get_last_tsc(channel->thread);

	if (step == SODE_STEP_READ && now > slot->deadline) {
		slot->chain.failure = (struct sode_failure){.cause = SODE_CAUSE_DEADLINE};
		step = SODE_STEP_FAILED;
	}
	if (step != SODE_STEP_READ) {
		sode_run_reply(slot, step == SODE_STEP_DONE ? SODE_REPLY_DONE : SODE_REPLY_FAILED);
	} else if (channel->device->removing) {
		sode_run_abort(slot, SODE_STATUS_REMOVED);
	} else if (now > slot->yield_at) {
		sode_run_reply(slot, SODE_REPLY_YIELD);
	} else {
		sode_reader_start(slot);
	}
}

static void
record_task_time(struct sode_cached_program *program, uint64_t ticks)
{
	uint64_t ns = spdk_min(ticks, UINT32_MAX) * SPDK_SEC_TO_NSEC / spdk_get_ticks_hz();
	uint64_t average = program->task_ns;

	/* A sample that the reactor was preempted in must not carry the average off. */
	average = average == 0 ? ns : (average * 7 + spdk_min(ns, average * 4 + 8)) / 8;
	program->task_ns = (uint32_t)spdk_max(spdk_min(average, UINT32_MAX), 1);
}

/* On the processor's thread. */
static void
run_task(struct sode_slot *slot)
{
	uint64_t start = slot->timed ? spdk_get_ticks() : 0;

	slot->step = sode_chain_step(&slot->chain);
	if (slot->timed) {
		record_task_time(slot->program, spdk_get_ticks() - start);
	}
	sode_processor_account(slot->processor, -1, -(int64_t)slot->estimate_ns);
}

static void
task_finished(void *arg)
{
	struct sode_slot *slot = arg;

	sode_count(&slot->channel->stats, SODE_COUNT_DEVICE_HOPS);
	sode_hop_advance(slot, slot->step);
}

static void
run_task_elsewhere(void *arg)
{
	struct sode_slot *slot = arg;

	run_task(slot);
	spdk_thread_send_msg(slot->channel->thread, task_finished, slot);
}

static void
place_hop(struct sode_channel *channel, struct sode_slot *slot)
{
	struct sode_processor *processor = channel->device->processor_count > 0
						   ? sode_processors_pick(channel->device)
						   : &channel->own_processor;
	struct sode_hop_view view = {
		.size = sizeof(view),
		.side = SODE_SIDE_DEVICE,
		.hop = slot->chain.hop,
		.round_trip_ns = (uint64_t)slot->io->cmd.round_trip * SODE_ROUND_TRIP_UNIT_NS,
		.task_ns = slot->program->task_ns,
		.backlog_ns = processor->backlog_ns,
		.backlog_tasks = processor->backlog_tasks,
	};

	if (sode_policy_place(slot->policy, &view) == SODE_SIDE_HOST) {
		sode_run_reply(slot, SODE_REPLY_OFFLOAD);
		return;
	}
	slot->processor = processor;
	slot->estimate_ns = (uint32_t)view.task_ns;
	slot->timed = view.task_ns == 0 || channel->tasks_until_sample == 0;
	channel->tasks_until_sample =
		slot->timed ? SAMPLE_PERIOD - 1 : channel->tasks_until_sample - 1;
	sode_processor_account(processor, 1, slot->estimate_ns);
	if (processor->thread != NULL) {
		spdk_thread_send_msg(processor->thread, run_task_elsewhere, slot);
	} else {
		TAILQ_INSERT_TAIL(&channel->ready, slot, link);
	}
}

int
sode_hop_poll(void *arg)
{
	struct sode_channel *channel = arg;
	int64_t budget = POLL_BUDGET;
	struct sode_slot *slot;

	/* The chains take turns, a hop each, so that one's read overlaps the others' tasks. */
	while (budget > 0 && !(TAILQ_EMPTY(&channel->arriving) && TAILQ_EMPTY(&channel->ready))) {
		while ((slot = TAILQ_FIRST(&channel->arriving)) != NULL) {
			TAILQ_REMOVE(&channel->arriving, slot, link);
			budget -= 1 + slot->chain.data_len / 16;
			if (sode_reader_finish(slot)) {
				place_hop(channel, slot);
			} else {
				sode_run_abort(slot, SODE_STATUS_MEDIA);
			}
		}
		while ((slot = TAILQ_FIRST(&channel->ready)) != NULL) {
			TAILQ_REMOVE(&channel->ready, slot, link);
			run_task(slot);
			budget -= HOP_COST + slot->chain.fuel_used;
			task_finished(slot);
			if (budget <= 0) {
				break;
			}
		}
	}
	return budget < POLL_BUDGET ? SPDK_POLLER_BUSY : SPDK_POLLER_IDLE;
}
