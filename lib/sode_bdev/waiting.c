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
/* The last of that is for PUTs. Their command comes last, and can take them away with it. */
#define PUT_RESERVE (4U << 20)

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

static struct sode_io *
find_part(const struct sode_io_bucket *bucket, const struct sode_client *client,
	  uint64_t connection, uint64_t tag)
{
	struct sode_io *io;

	LIST_FOREACH(io, &bucket->parts, part_link) {
		if (io->cmd.tag == tag && io->cmd.connection == connection &&
		    io->client == client) {
			break;
		}
	}
	return io;
}

/* With the rest of its request, since a part that stayed would hold a slot until it expired. */
static void
turn_away(struct sode_io *io)
{
	struct sode_channel *channel = io->channel;
	struct sode_io_bucket *bucket = bucket_of(channel, io->cmd.connection, io->cmd.tag);
	struct sode_io *part;

	if (io->cmd.opcode != SODE_OP_RUN_INLINE) {
		bucket->connection = io->cmd.connection;
		bucket->tag = io->cmd.tag;
		bucket->refused_until = io->wait_until;
		while ((part = find_part(bucket, io->client, io->cmd.connection, io->cmd.tag))) {
			sode_waiting_remove(part);
			sode_count(&channel->stats, SODE_COUNT_TURNED_AWAY);
			sode_io_give_up(part);
		}
	}
	sode_count(&channel->stats, SODE_COUNT_TURNED_AWAY);
	sode_io_give_up(io);
}

static bool
may_wait(const struct sode_io *io, const struct sode_io_bucket *bucket)
{
	uint64_t most = MAX_WAITING_BYTES - (io->cmd.opcode == SODE_OP_PUT ? 0 : PUT_RESERVE);

	if (io->cmd.opcode != SODE_OP_RUN_INLINE && io->cmd.tag == bucket->tag &&
	    io->cmd.connection == bucket->connection &&
	    spdk_thread_get_last_tsc(io->channel->thread) < bucket->refused_until) {
		return false;
	}
	return io->client->waiting_bytes + weight_of(io) <= most;
}

void
sode_waiting_add(struct sode_io *io, uint64_t deadline)
{
	struct sode_channel *channel = io->channel;
	struct sode_client *client = io->client;
	struct sode_io_bucket *bucket = bucket_of(channel, io->cmd.connection, io->cmd.tag);

	io->wait_until = deadline;
	if (!may_wait(io, bucket)) {
		turn_away(io);
		return;
	}
	sode_client_enter(channel, client);
	if (TAILQ_EMPTY(&client->waiting)) {
		TAILQ_INSERT_TAIL(&channel->clients.waiting, client, waiting_link);
	}
	TAILQ_INSERT_TAIL(&client->waiting, io, link);
	client->waiting_bytes += weight_of(io);
	if (io->cmd.opcode != SODE_OP_RUN_INLINE) {
		LIST_INSERT_HEAD(&bucket->parts, io, part_link);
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
	io = find_part(bucket_of(slot->channel, slot->connection, slot->tag), slot->client,
		       slot->connection, slot->tag);
	if (io != NULL) {
		sode_waiting_remove(io);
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
			turn_away(io);
		}
	}
}
