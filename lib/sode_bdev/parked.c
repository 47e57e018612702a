/* SPDX-License-Identifier: BSD-3-Clause */

/* Replies that are longer than their commands asked for. Each stays in its slot until it is
 * fetched. */

#include "sode_bdev/slot.h"

/* Parked replies may not crowd out new requests. */
#define MAX_PARKED (SODE_SLOTS * 3 / 4)

static void
unpark(struct sode_slot *slot)
{
	TAILQ_REMOVE(&slot->channel->parked, slot, link);
	slot->channel->parked_count--;
	slot->client->parked--;
	sode_slot_release(slot);
}

/* The oldest reply of the client that has most. */
static struct sode_slot *
surplus_reply(struct sode_channel *channel)
{
	struct sode_slot *slot, *chosen = TAILQ_FIRST(&channel->parked);

	TAILQ_FOREACH(slot, &channel->parked, link) {
		if (slot->client->parked > chosen->client->parked) {
			chosen = slot;
		}
	}
	return chosen;
}

void
sode_slot_reply_or_park(struct sode_slot *slot, uint32_t len)
{
	struct sode_channel *channel = slot->channel;
	struct sode_wire_reply *reply = (struct sode_wire_reply *)slot->message;

	reply->len = len;
	slot->io->has_report = true;
	if (len <= slot->io->nbytes) {
		sode_slot_reply(slot, len);
		return;
	}
	sode_count(&channel->stats, SODE_COUNT_REPLY_OVERFLOWS);
	/* Whoever has the ticket gets the reply, so it must not be guessable. */
	arc4random_buf(&reply->ticket, sizeof(reply->ticket));
	slot->tag = reply->ticket;
	slot->message_len = len;
	sode_slot_note_use(slot, len);
	slot->transferred = (uint32_t)slot->io->nbytes;
	slot->deadline = sode_slot_expiry();
	TAILQ_INSERT_TAIL(&channel->parked, slot, link);
	channel->parked_count++;
	slot->client->parked++;
	sode_io_reply(slot->io, slot->message, len);
	sode_slot_drop_request(slot);
	if (channel->parked_count > MAX_PARKED) {
		unpark(surplus_reply(channel));
	}
}

struct sode_slot *
sode_slot_find_reply(struct sode_channel *channel, uint64_t ticket)
{
	struct sode_slot *slot;

	TAILQ_FOREACH(slot, &channel->parked, link) {
		if (slot->tag == ticket) {
			break;
		}
	}
	if (slot != NULL && (slot->kept || slot->areas[SODE_USE_ARENA] != NULL)) {
		slot->deadline = sode_slot_expiry();
		TAILQ_REMOVE(&channel->parked, slot, link);
		TAILQ_INSERT_TAIL(&channel->parked, slot, link);
	}
	return slot;
}

void
sode_slot_fetch(struct sode_io *io)
{
	const struct sode_wire_cmd *cmd = &io->cmd;
	struct sode_slot *slot = sode_slot_find_reply(io->channel, cmd->ticket);

	if (slot == NULL) {
		sode_io_finish(io, SODE_STATUS_EXPIRED, 0);
		return;
	}
	if (cmd->length > io->nbytes || cmd->offset > slot->message_len ||
	    cmd->length > slot->message_len - cmd->offset) {
		sode_io_finish(io, SODE_STATUS_MALFORMED, 0);
		return;
	}
	slot->transferred += cmd->length;
	sode_io_reply(io, slot->message + cmd->offset, cmd->length);
	if (slot->transferred >= slot->message_len && !slot->kept) {
		unpark(slot);
	}
}

void
sode_slots_drop_replies(struct sode_channel *channel, uint64_t id)
{
	struct sode_slot *slot = TAILQ_FIRST(&channel->parked);

	/* A slot that comes free may start a request, which may change the list. */
	while (slot != NULL) {
		if (slot->tag == id || (slot->scan == id && id != 0)) {
			unpark(slot);
			slot = TAILQ_FIRST(&channel->parked);
		} else {
			slot = TAILQ_NEXT(slot, link);
		}
	}
}

bool
sode_slots_expire_replies(struct sode_channel *channel, uint64_t now)
{
	struct sode_slot *slot;
	bool any = false;

	while ((slot = TAILQ_FIRST(&channel->parked)) != NULL && slot->deadline < now) {
		unpark(slot);
		any = true;
	}
	return any;
}
