/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Hops that need more fuel than a reactor can spare. Compiled code cannot be suspended, so such a
 * hop is taken back and run again on the runner's threads, with all of the request's fuel.
 *
 * Taking a step back needs a copy of the arena, which would cost a light hop more than its task
 * does. So only a program that has lately had a long hop pays for one. The first chain to have one
 * goes back to its client, which sends it again.
 */

#include "resubmit/trace.h"
#include "sode_bdev/hop.h"
#include "util/error.h"

/* So many clients can have long hops before another's must wait for one of them. */
#define SPARE_THREADS 3

#define CAREFUL_SECONDS 10

/* It leaves room for CPUs that divide several times slower than recent ones. */
#define DIVISION_WEIGHT 4

int
sode_runner_start(struct sode_device *device)
{
	uint32_t share = spdk_max(device->processor_count, spdk_env_get_core_count());
	uint32_t threads = share + SPARE_THREADS;
	int rc = sode_slab_init(&device->runner_arenas, threads, SODE_CHAIN_ARENA_SIZE);

	for (uint32_t i = 0; rc == 0 && i < threads; i++) {
		if (sode_wall_enclose_spare(&device->wall,
					    sode_slab_area(&device->runner_arenas, i)) != 0) {
			rc = sode_fail(-ENOMEM, "cannot give the runner's arenas a protection key");
		}
	}
	return rc != 0 ? rc
		       : sode_worker_create_shared("sode_runner", threads, share, &device->runner);
}

void
sode_runner_stop(struct sode_device *device)
{
	sode_worker_destroy(device->runner);
	sode_slab_fini(&device->runner_arenas);
}

/* What each task may spend on a reactor, where it runs in turn with others of its hop. */
static uint32_t
task_fuel(const struct sode_slot *slot)
{
	const struct sode_device *device = slot->channel->device;
	uint32_t jobs = slot->chain.spec.job_count, fuel = device->reactor_fuel;

	if (fuel == SODE_MAX_FUEL) {
		return slot->fuel;
	}
	/* A pull pays that weight at each call instead. */
	if (slot->program->calls_helpers && !slot->chain.spec.pull) {
		fuel /= SODE_HELPER_WEIGHT;
	} else if (slot->program->divides_often) {
		fuel /= DIVISION_WEIGHT;
	}
	if (jobs > 0) {
		fuel /= SPDK_CEIL_DIV(jobs, spdk_max(device->processor_count, 1)) + 1;
	}
	return spdk_min(fuel, slot->fuel);
}

void
sode_long_hop_prepare(struct sode_slot *slot)
{
	uint64_t until = atomic_load_explicit(&slot->program->careful_until, memory_order_relaxed);

	slot->fuel = slot->chain.spec.fuel;
	slot->chain.spec.fuel = task_fuel(slot);
	slot->long_task = SODE_NO_TASK;
	slot->careful = until != 0 && spdk_thread_get_last_tsc(slot->channel->thread) < until;
}

/* On the runner. */
static void
run_tasks(struct sode_work *work)
{
	struct sode_slot *slot = SPDK_CONTAINEROF(work, struct sode_slot, work);
	uint8_t *spare_arena = sode_slab_area(&slot->channel->device->runner_arenas, work->thread);

	for (struct sode_task task = {.slot = slot, .job = slot->long_task};
	     task.job <= slot->chain.spec.job_count; task.job++) {
		sode_task_run(&task, spare_arena);
		slot->long_ns[task.job] = task.ns;
		slot->hop_ns += task.ns;
	}
	slot->long_task = SODE_NO_TASK;
}

/* The jobs side by side, and then the leader. */
static void
book_tasks(struct sode_slot *slot)
{
	struct sode_timing *timing = &slot->io->timing;
	uint32_t jobs = slot->chain.spec.job_count;
	uint64_t end = timing->time;

	for (uint32_t job = 0; job <= jobs; job++) {
		if (job == jobs) {
			timing->time = end;
		}
		if (slot->long_ns[job] > 0) {
			struct sode_booking booking =
				sode_pacer_task(&slot->channel->pacer, timing, slot->long_ns[job]);

			end = spdk_max(end, booking.end);
		}
	}
	timing->time = end;
}

static void
came_back(void *work)
{
	struct sode_slot *slot = sode_slot_take_back(work);

	slot->chain.spec.fuel = task_fuel(slot);
	if (slot->long_task != SODE_NO_TASK) {
		/* It never had its turn, so the chain leaves as it was before this hop's reads. */
		slot->long_task = SODE_NO_TASK;
		slot->yield_at = 0;
		if (slot->chain.tracer != NULL) {
			sode_tracer_drop_hop(&slot->chain);
		}
		sode_hop_advance(slot, SODE_STEP_READ);
		return;
	}
	sode_count(&slot->channel->stats, SODE_COUNT_LONG_HOPS);
	if (sode_slot_is_modelled(slot)) {
		book_tasks(slot);
	}
	sode_tasks_finish(slot);
}

void
sode_long_hop_start(struct sode_slot *slot)
{
	struct sode_channel *channel = slot->channel;
	struct sode_chain *chain = &slot->chain;

	slot->program->careful_until =
		spdk_thread_get_last_tsc(channel->thread) + CAREFUL_SECONDS * spdk_get_ticks_hz();
	if (!slot->careful) {
		sode_run_restart(slot);
		return;
	}
	if (chain->tracer != NULL) {
		sode_tracer_drop_tasks(chain, slot->long_task);
	}
	/* The trail that was taken back is still there. */
	slot->message_used = spdk_max(slot->message_used,
				      (uint32_t)sizeof(struct sode_wire_reply) +
					      spdk_min(chain->spec.trail_size, SODE_MAX_TRAIL));
	chain->spec.fuel = slot->fuel;
	memset(slot->long_ns, 0, sizeof(slot->long_ns));
	slot->hop_ns = 0;
	slot->short_cuts = 0;
	slot->timed = true;
	slot->counted = false;
	slot->events = (struct sode_event_sample){};
	sode_slot_lend(slot, channel->device->runner, spdk_min(slot->yield_at, slot->deadline),
		       run_tasks, came_back);
}
