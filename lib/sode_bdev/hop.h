/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A chain's way through the device:
 *
 *   run.c       decodes the request
 *   hop.c       takes it through each hop:
 *   reader.c      reads the data
 *   dispatch.c    places the hop
 *   task.c        runs its tasks
 *   long_hop.c    or has the runner do that
 *   run.c       encodes the reply
 */

#ifndef SODE_BDEV_HOP_H
#define SODE_BDEV_HOP_H

#include "resubmit/pull.h"
#include "sode_bdev/observe.h"
#include "sode_bdev/slot.h"
#include "spdk/util.h"

static inline bool
sode_slot_is_modelled(const struct sode_slot *slot)
{
	return sode_pacer_models(&slot->channel->pacer, &slot->io->timing);
}

static inline struct sode_slot *
sode_slot_of(struct sode_timing *timing)
{
	return SPDK_CONTAINEROF(timing, struct sode_io, timing)->slot;
}

/* Goes on at once, or under a profile when it is the chain's turn. */
static inline void
sode_slot_wait(struct sode_slot *slot, enum sode_turn turn,
	       void (*resume)(struct sode_timing *timing))
{
	if (sode_slot_is_modelled(slot)) {
		sode_pacer_wait(&slot->channel->pacer, &slot->io->timing, turn, resume);
	} else {
		resume(&slot->io->timing);
	}
}

/* Books reads on the modelled media, all from the command's time, and moves that to their end. */
static inline void
sode_slot_book_reads(struct sode_slot *slot, struct sode_cursor cursor, uint32_t max_span)
{
	struct sode_channel *channel = slot->channel;
	struct sode_timing *timing = &slot->io->timing;
	uint64_t end = timing->time;

	while (sode_cursor_has_more(&cursor)) {
		struct sode_piece piece =
			sode_cursor_next(&cursor, channel->device->base.block_size, max_span);

		if (piece.address != SODE_HOLE) {
			uint64_t done = sode_pacer_media(&channel->pacer, timing, false,
							 piece.address, piece.span);

			end = spdk_max(end, done);
		}
	}
	timing->time = end;
}

/* A pull takes its output to the host before a hop that might not find room for more. */
static inline bool
sode_slot_is_full(const struct sode_slot *slot)
{
	return slot->chain.spec.pull &&
	       !sode_pull_has_room(&slot->chain, slot->chain.trail - slot->message -
							 sizeof(struct sode_wire_reply));
}

/* What a hop costs beside its tasks, in units of fuel. */
#define SODE_HOP_COST 256

/* Takes work that has been done out of the poll's budget, and out of its client's share. */
static inline void
sode_hop_charge(struct sode_channel *channel, struct sode_client *client, uint64_t fuel,
		int64_t *budget)
{
	*budget -= (int64_t)fuel;
	sode_client_charge(&channel->clients, client, fuel);
}

/* For a hop that was placed on the device: lets the next ones take the short cut, if they can. */
void sode_short_cut_offer(struct sode_slot *slot);

static inline bool
sode_short_cut_is_open(const struct sode_channel *channel, const struct sode_slot *slot)
{
	return slot->short_cuts > 0 && channel->pacer.generation == 0;
}

/* Runs some such chains from the head of `arriving`, until their short cuts end. */
void sode_short_cut_take(struct sode_channel *channel, int64_t *budget);

void sode_reader_prefetch(struct sode_slot *slot);

/* Reads through the base, and then calls `done`, with `read_status` set. */
void sode_reader_fill(struct sode_slot *slot, struct sode_cursor cursor, uint8_t *to,
		      void (*done)(struct sode_slot *slot));

/* Starts the planned reads. The slot then joins the channel's `arriving` list. */
void sode_reader_start(struct sode_slot *slot);

/* For a slot taken off that list: completes its data. If not, `read_status` says why. */
bool sode_reader_finish(struct sode_slot *slot);

/* A chain counts as load from its beginning to its end. Ending one twice is harmless. */
void sode_dispatch_begin(struct sode_slot *slot);
void sode_dispatch_end(struct sode_slot *slot);

/* Works out the chain's share of the load again. */
void sode_dispatch_refresh(struct sode_slot *slot);

enum sode_side sode_dispatch_place(struct sode_slot *slot);
struct sode_device_report sode_dispatch_report(struct sode_slot *slot, enum sode_reply_kind kind);

/* Runs the hop and advances the chain. The slot may join the channel's `ready` list for that. */
void sode_tasks_start(struct sode_slot *slot);

/* For a slot taken off that list. Returns the fuel spent. */
uint32_t sode_tasks_run_ready(struct sode_slot *slot);

/* Runs a hop's only task at once, inside the wall, and no more. It may set `long_task`. */
enum sode_step sode_task_run_untimed(struct sode_slot *slot);

/* Runs a task of the hop, with its jobs' results in hand if it is the leader. Any thread may. */
void sode_task_run(struct sode_task *task, uint8_t *spare_arena);

/* The hop's tasks have all run. */
void sode_tasks_finish(struct sode_slot *slot);

/* Gives a chain that has just begun as much of its fuel as a reactor can spare. */
void sode_long_hop_prepare(struct sode_slot *slot);

/* Whether a task stopped only for the want of the rest. */
static inline bool
sode_task_is_long(const struct sode_slot *slot, const struct sode_failure *failure)
{
	return failure->cause == SODE_CAUSE_NO_FUEL && slot->chain.spec.fuel < slot->fuel;
}

/* Runs the hop from `long_task` on, away from the reactors, and advances the chain. */
void sode_long_hop_start(struct sode_slot *slot);

int sode_runner_start(struct sode_device *device);
void sode_runner_stop(struct sode_device *device);

/* Timing or placing a task that is shorter than this adds much to its cost. */
#define SODE_BRIEF_TASK_NS 500

/* Acts on the verdict of a plan or a step. */
void sode_hop_advance(struct sode_slot *slot, enum sode_step step);

/* The poller that places hops, runs this thread's own tasks, and keeps the modelled clock. */
int sode_hop_poll(void *channel);

/* Each ends the chain's stay on the device. */
void sode_run_reply(struct sode_slot *slot, enum sode_reply_kind kind);
void sode_run_abort(struct sode_slot *slot, enum sode_status status);
/* The client will send the chain again, as it was when it came. */
void sode_run_restart(struct sode_slot *slot);

#endif
