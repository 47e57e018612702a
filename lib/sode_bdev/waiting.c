/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that wait for a slot: a queue for each client, and an index by message. */

#include "sode_bdev/slot.h"

/*
 * A waiting command may hold one of the transport's buffers, from pools that all clients and the
 * chains' own reads share. One client may tie up a quarter of SPDK's default large ones.
 */
#define SMALL_BUFFER (8U << 10)
#define LARGE_BUFFER (128U << 10)
#define MAX_WAITING_BYTES (32U << 20)

static uint64_t
weight_of(const struct sode_io *io)
{
	return io->nbytes <= SMALL_BUFFER ? SMALL_BUFFER : LARGE_BUFFER;
}

static struct sode_io_bucket *
bucket_of(struct sode_channel *channel, uint64_t connection, uint64_t tag)
{
	return &channel->waiting_parts[sode_spread(connection + tag, SODE_WAITING_BUCKETS)];
}

void
sode_waiting_add(struct sode_io *io, uint64_t deadline)
{
	struct sode_channel *channel = io->channel;
	struct sode_client *client = io->client;

	if (client->waiting_bytes + weight_of(io) > MAX_WAITING_BYTES) {
		sode_count(&channel->stats, SODE_COUNT_TURNED_AWAY);
		sode_io_finish(io, SODE_STATUS_EXPIRED, 0);
		return;
	}
	sode_client_enter(channel, client);
	if (TAILQ_EMPTY(&client->waiting)) {
		TAILQ_INSERT_TAIL(&channel->clients.waiting, client, waiting_link);
	}
	TAILQ_INSERT_TAIL(&client->waiting, io, link);
	client->waiting_bytes += weight_of(io);
	io->wait_until = deadline;
	if (io->cmd.opcode != SODE_OP_RUN_INLINE) {
		LIST_INSERT_HEAD(bucket_of(channel, io->cmd.connection, io->cmd.tag), io,
				 part_link);
	}
}

void
sode_waiting_remove(struct sode_io *io)
{
	struct sode_clients *clients = &io->channel->clients;
	struct sode_client *client = io->client;

	if (io->cmd.opcode != SODE_OP_RUN_INLINE) {
		LIST_REMOVE(io, part_link);
	}
	TAILQ_REMOVE(&client->waiting, io, link);
	client->waiting_bytes -= weight_of(io);
	/* Having been served, it goes behind the others. */
	TAILQ_REMOVE(&clients->waiting, client, waiting_link);
	if (!TAILQ_EMPTY(&client->waiting)) {
		TAILQ_INSERT_TAIL(&clients->waiting, client, waiting_link);
	}
	sode_client_leave(clients, client);
}

struct sode_io *
sode_waiting_take_part(struct sode_slot *slot)
{
	struct sode_io *io;

	if (TAILQ_EMPTY(&slot->client->waiting)) {
		return NULL;
	}
	LIST_FOREACH(io, bucket_of(slot->channel, slot->connection, slot->tag), part_link) {
		if (sode_slot_has_part(slot, io)) {
			sode_waiting_remove(io);
			break;
		}
	}
	return io;
}

void
sode_waiting_expire(struct sode_channel *channel, uint64_t now)
{
	if (TAILQ_EMPTY(&channel->clients.waiting)) {
		return;
	}
	for (size_t i = 0; i < SODE_CLIENTS; i++) {
		struct sode_io *io;

		while ((io = TAILQ_FIRST(&channel->clients.table[i].waiting)) != NULL &&
		       (io->wait_until < now || sode_io_is_unwanted(io))) {
			sode_waiting_remove(io);
			sode_count(&channel->stats, SODE_COUNT_TURNED_AWAY);
			sode_io_give_up(io);
		}
	}
}
