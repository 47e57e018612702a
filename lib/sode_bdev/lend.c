/* SPDX-License-Identifier: BSD-3-Clause */

/* Slots that are with a worker. SPDK cannot pause or stop meanwhile, so none stays for long. */

#include "sode_bdev/slot.h"

void
sode_slot_lend(struct sode_slot *slot, struct sode_worker *worker, uint64_t queue_until,
	       void (*run)(struct sode_work *work), spdk_msg_fn done)
{
	slot->work = (struct sode_work){.run = run, .done = done, .client = slot->client->id};
	slot->worker = worker;
	slot->queue_until = queue_until;
	slot->cancelled = false;
	TAILQ_INSERT_TAIL(&slot->channel->lent, slot, link);
	sode_worker_submit(worker, &slot->work);
}

struct sode_slot *
sode_slot_take_back(void *work)
{
	struct sode_slot *slot = SPDK_CONTAINEROF(work, struct sode_slot, work);

	TAILQ_REMOVE(&slot->channel->lent, slot, link);
	return slot;
}

void
sode_slots_recall(struct sode_channel *channel, uint64_t now)
{
	struct sode_slot *slot;

	TAILQ_FOREACH(slot, &channel->lent, link) {
		bool unwanted = sode_io_is_unwanted(slot->io);

		if (unwanted) {
			slot->cancelled = true;
		}
		if ((unwanted || now > slot->queue_until) &&
		    sode_worker_withdraw(slot->worker, &slot->work)) {
			slot->cancelled = true;
			spdk_thread_send_msg(channel->thread, slot->work.done, &slot->work);
		}
	}
}
