/* SPDX-License-Identifier: BSD-3-Clause */

/* Running the tasks of a hop that was placed on the device: its jobs, and then its leader. */

#include "sode_bdev/hop.h"
#include "sode_bdev/trace.h"
#include "spdk/util.h"

/* What a hop weighs at the processors, however brief it is thought to be. */
#define LEAST_AWAY_NS 12500

static void start_tasks(struct sode_slot *slot, uint32_t first, uint32_t count);

/* Returns the rights for lower_wall(). */
static uint32_t
raise_wall(const struct sode_slot *slot, bool is_job)
{
	uint32_t rights = 0;

	if (slot->closed_keys != 0) {
		rights = sode_wall_raise(slot->closed_keys, is_job);
		if (slot->timed) {
			sode_pkru_settle();
		}
	}
	return rights;
}

/* Whether another job of the hop is about to run on the same spare arena. */
static bool
is_followed(const struct sode_task *task)
{
	return task->processor == NULL && task->job + 1 < task->slot->chain.spec.job_count;
}

/* Keeps the way back from a step that may turn out to be long. */
static void
save_arena(const struct sode_slot *slot, uint8_t *copy)
{
	if (slot->careful && slot->chain.spec.fuel < slot->fuel) {
		sode_chain_fork(&slot->chain, copy);
	}
}

/* Notes a step that was long, and takes it back if it can. `size` is the arena's before it. */
static void
review_step(struct sode_slot *slot, enum sode_step step, uint8_t *copy, uint32_t size)
{
	struct sode_chain *chain = &slot->chain;

	if (step == SODE_STEP_FAILED && sode_task_is_long(slot, &chain->failure)) {
		slot->long_task = chain->failure.job > 0 ? 0 : chain->spec.job_count;
		if (slot->careful) {
			sode_chain_take_back(chain, copy);
		}
	}
	if (slot->careful && slot->closed_keys != 0) {
		memset(copy, 0, size);
	}
}

/* All spare arenas have one key, so a job's copy may not outlast it, except for the next job. */
static void
lower_wall(const struct sode_slot *slot, uint32_t rights, uint8_t *copy)
{
	if (slot->closed_keys != 0) {
		sode_pkru_write(rights);
		if (copy != NULL) {
			memset(copy, 0, sode_chain_arena_size(&slot->chain));
		}
	}
}

/*
 * On the processor's thread. Neither a job's copy of the arena nor the wall is part of its time.
 * Nothing inside the wall may touch SPDK's heap, where `slot->io` is.
 */
void
sode_task_run(struct sode_task *task, uint8_t *spare_arena)
{
	struct sode_slot *slot = task->slot;
	struct sode_chain *chain = &slot->chain;
	bool is_job = task->job < chain->spec.job_count;
	uint32_t size = sode_chain_arena_size(chain), rights;
	uint64_t start;

	if (is_job) {
		sode_chain_fork(chain, spare_arena);
	} else {
		save_arena(slot, spare_arena);
	}
	rights = raise_wall(slot, is_job);
	if (slot->counted) {
		sode_events_start();
	}
	start = slot->timed ? spdk_get_ticks() : 0;
	if (is_job) {
		sode_chain_run_job(chain, task->job, spare_arena);
	} else {
		slot->step = sode_chain_step(chain);
	}
	task->ns = slot->estimate_ns;
	if (slot->timed) {
		uint64_t ns = sode_clock_since(&slot->channel->pacer.clock, start);

		if (slot->counted) {
			sode_events_stop(&slot->events);
		}
		task->ns = sode_meter_task(&slot->program->meter, ns,
					   is_job ? chain->jobs[task->job].fuel_used
						  : chain->fuel_used);
	}
	lower_wall(slot, rights, is_job && !is_followed(task) ? spare_arena : NULL);
	if (!is_job) {
		review_step(slot, slot->step, spare_arena, size);
	}
}

enum sode_step
sode_task_run_untimed(struct sode_slot *slot)
{
	uint8_t *spare_arena = slot->channel->own_processor.spare_arena;
	uint32_t size = sode_chain_arena_size(&slot->chain), rights;
	enum sode_step step;

	save_arena(slot, spare_arena);
	rights = slot->closed_keys != 0 ? sode_wall_raise(slot->closed_keys, false) : 0;
	step = sode_chain_step(&slot->chain);
	lower_wall(slot, rights, NULL);
	review_step(slot, step, spare_arena, size);
	return step;
}

void
sode_tasks_finish(struct sode_slot *slot)
{
	if (slot->timed) {
		sode_meter_hop(&slot->program->meter, slot->hop_ns, slot->doubted);
	}
	sode_observe_hop(slot);
	if (slot->chain.tracer != NULL) {
		sode_trace_end_hop(slot);
	}
	sode_hop_advance(slot, slot->step);
}

/* The reactors have done what they will of the hop. */
static void
hop_finished(struct sode_slot *slot)
{
	slot->client->away_ns -= slot->away_ns;
	slot->away_ns = 0;
	sode_stats_note_fuel(&slot->channel->device->stats, sode_chain_hop_fuel(&slot->chain));
	if (slot->long_task != SODE_NO_TASK) {
		sode_long_hop_start(slot);
	} else {
		sode_tasks_finish(slot);
	}
}

static void
start_leader(struct sode_timing *timing)
{
	struct sode_slot *slot = sode_slot_of(timing);

	start_tasks(slot, slot->chain.spec.job_count, 1);
}

static void
task_finished(struct sode_task *task)
{
	struct sode_slot *slot = task->slot;

	slot->hop_ns += task->ns;
	slot->tasks_end = spdk_max(slot->tasks_end, task->booking.end);
	if (--slot->tasks_left > 0) {
		return;
	}
	slot->io->timing.time = slot->tasks_end;
	if (task->job < slot->chain.spec.job_count) {
		sode_slot_wait(slot, SODE_TURN_PROCESSOR, start_leader);
	} else {
		hop_finished(slot);
	}
}

static void
came_back(void *arg)
{
	struct sode_task *task = arg;
	struct sode_slot *slot = task->slot;

	sode_client_charge(&slot->channel->clients, slot->client,
			   task->job < slot->chain.spec.job_count
				   ? slot->chain.jobs[task->job].fuel_used
				   : slot->chain.fuel_used);
	if (sode_slot_is_modelled(slot)) {
		sode_pacer_amend(&slot->channel->pacer, &slot->io->timing, &task->booking,
				 task->ns);
	}
	task_finished(task);
}

static void
run_elsewhere(void *arg)
{
	struct sode_task *task = arg;

	task->processor->lane.activity++;
	sode_task_run(task, task->processor->spare_arena);
	sode_processor_account(task->processor, -1, -(int64_t)task->slot->estimate_ns);
	spdk_thread_send_msg(task->slot->channel->thread, came_back, task);
}

static void
start_task(struct sode_task *task)
{
	struct sode_slot *slot = task->slot;
	struct sode_channel *channel = slot->channel;
	const struct sode_device *device = channel->device;
	bool modelled = sode_slot_is_modelled(slot);

	if (device->processor_count == 0) {
		sode_task_run(task, channel->own_processor.spare_arena);
		if (modelled) {
			task->booking =
				sode_pacer_task(&channel->pacer, &slot->io->timing, task->ns);
			/* Near enough to tell that a completion has come due meanwhile. */
			channel->pacer.now += task->ns;
		}
		task_finished(task);
		return;
	}
	if (modelled) {
		task->booking =
			sode_pacer_task(&channel->pacer, &slot->io->timing, slot->estimate_ns);
		task->processor =
			&device->processors[task->booking.processor % device->processor_count];
	} else {
		task->processor = sode_processors_pick(device);
	}
	sode_processor_account(task->processor, 1, slot->estimate_ns);
	spdk_thread_send_msg(task->processor->thread, run_elsewhere, task);
}

static void
start_tasks(struct sode_slot *slot, uint32_t first, uint32_t count)
{
	slot->tasks_left = count;
	slot->tasks_end = 0;
	for (uint32_t i = 0; i < count; i++) {
		slot->tasks[i] = (struct sode_task){.slot = slot, .job = first + i};
		start_task(&slot->tasks[i]);
	}
}

/* The model needs every task's time, unless taking it would only add to the reactor's lag. */
static bool
model_needs_time(const struct sode_slot *slot)
{
	return slot->estimate_ns >= SODE_BRIEF_TASK_NS || slot->chain.spec.job_count > 0 ||
	       slot->io->timing.time > slot->channel->pacer.now;
}

void
sode_tasks_start(struct sode_slot *slot)
{
	struct sode_channel *channel = slot->channel;
	const struct sode_meter *meter = &slot->program->meter;
	uint32_t jobs = slot->chain.spec.job_count;
	bool modelled = sode_slot_is_modelled(slot);

	if (slot->chain.tracer != NULL) {
		sode_trace_begin_hop(slot);
	}
	slot->hop_ns = 0;
	slot->estimate_ns = sode_meter_hop_ns(meter);
	slot->timed = (modelled && model_needs_time(slot)) || slot->doubted || slot->is_sample ||
		      sode_meter_wants_sample(meter, &channel->tasks_until_sample);
	slot->is_sample = false;
	sode_observe_tasks(slot, modelled);
	if (!modelled && channel->device->processor_count == 0) {
		sode_processor_account(&channel->own_processor, 1, slot->estimate_ns);
		TAILQ_INSERT_TAIL(&channel->ready, slot, link);
		return;
	}
	if (!modelled) {
		slot->away_ns = spdk_max(slot->estimate_ns, LEAST_AWAY_NS * (jobs + 1));
		slot->client->away_ns += slot->away_ns;
	}
	slot->estimate_ns /= jobs + 1;
	start_tasks(slot, 0, spdk_max(jobs, 1));
}

uint32_t
sode_tasks_run_ready(struct sode_slot *slot)
{
	struct sode_processor *processor = &slot->channel->own_processor;
	struct sode_task task = {.slot = slot};
	uint32_t fuel;

	for (; task.job <= slot->chain.spec.job_count; task.job++) {
		sode_task_run(&task, processor->spare_arena);
		slot->hop_ns += task.ns;
	}
	/* Each job has also had the arena copied. */
	fuel = sode_chain_hop_fuel(&slot->chain) +
	       slot->chain.spec.job_count * (sode_chain_arena_size(&slot->chain) / 16);
	sode_processor_account(processor, -1, -(int64_t)slot->estimate_ns);
	hop_finished(slot);
	return fuel;
}
