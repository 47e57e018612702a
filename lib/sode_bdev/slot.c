/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/slot.h"

#include "spdk/env.h"
#include "spdk/util.h"

/*
 * A client gets another slot only while it has fewer than this many for each free one. Alone it can
 * have 114. The rest are there for a newcomer, and as slots come free the shares even out.
 */
#define SLOTS_PER_FREE 8

int
sode_slots_init(struct sode_channel *channel)
{
	TAILQ_INIT(&channel->free);
	TAILQ_INIT(&channel->joining);
	TAILQ_INIT(&channel->arriving);
	TAILQ_INIT(&channel->ready);
	TAILQ_INIT(&channel->parked);
	TAILQ_INIT(&channel->lent);
	sode_clients_init(&channel->clients);
	channel->free_count = SODE_SLOTS;

	channel->slots = calloc(SODE_SLOTS, sizeof(*channel->slots));
	if (channel->slots == NULL || sode_slab_init(&channel->slab, SODE_SLOTS + 1,
						     SODE_CHAIN_ARENA_SIZE + SODE_MAX_MESSAGE)) {
		return -ENOMEM;
	}
	channel->own_processor.spare_arena = sode_slab_area(&channel->slab, SODE_SLOTS);
	for (size_t i = 0; i < SODE_SLOTS; i++) {
		struct sode_slot *slot = &channel->slots[i];

		slot->channel = channel;
		slot->chain.arena = sode_slab_area(&channel->slab, i);
		slot->message = slot->chain.arena + SODE_CHAIN_ARENA_SIZE;
		TAILQ_INSERT_TAIL(&channel->free, slot, link);
	}
	return sode_wall_enclose_channel(channel);
}

void
sode_slots_fini(struct sode_channel *channel)
{
	sode_slab_fini(&channel->slab);
	free(channel->slots);
}

static void
start(struct sode_slot *slot)
{
	switch (slot->io->cmd.opcode) {
	case SODE_OP_LOAD_PROGRAM:
		sode_load_program(slot);
		break;
	case SODE_OP_LOAD_MAP:
		sode_load_map(slot);
		break;
	case SODE_OP_SCAN:
		sode_scan_start(slot);
		break;
	default:
		sode_run_start(slot);
		break;
	}
}

static bool
is_long(const struct sode_wire_cmd *cmd)
{
	return cmd->opcode != SODE_OP_RUN_INLINE && cmd->message_len > SODE_MAX_MESSAGE;
}

/*
 * Clearing a long message would hold the reactor. A mark for each block follows it instead, to show
 * that no pieces overlap, and so that none of what the area held before is left.
 */
static bool
take_long_message(struct sode_slot *slot)
{
	uint32_t blocks = slot->message_len / slot->channel->device->base.block_size + 1;

	if (!sode_scan_take(slot, SODE_USE_MESSAGE, slot->message_len + blocks)) {
		return false;
	}
	slot->message = slot->areas[SODE_USE_MESSAGE]->base;
	memset(slot->message + slot->message_len, 0, blocks);
	return true;
}

static bool
mark_piece(struct sode_slot *slot, const struct sode_wire_cmd *cmd)
{
	uint32_t block_size = slot->channel->device->base.block_size;
	uint8_t *marks = slot->message + slot->message_len + cmd->offset / block_size;
	size_t count = SPDK_CEIL_DIV(cmd->length, block_size);

	if (cmd->offset % block_size != 0 || memchr(marks, 1, count) != NULL) {
		return false;
	}
	memset(marks, 1, count);
	/* It may take longer than a short one is given, as long as it keeps coming. */
	if (count > 0) {
		slot->deadline = sode_slot_expiry();
		TAILQ_REMOVE(&slot->channel->joining, slot, link);
		TAILQ_INSERT_TAIL(&slot->channel->joining, slot, link);
	}
	return true;
}

/* Adds a piece of the message, or the command that acts on it. Returns true once all is there. */
static bool
join(struct sode_slot *slot, struct sode_io *io)
{
	const struct sode_wire_cmd *cmd = &io->cmd;

	if (cmd->message_len != slot->message_len ||
	    (cmd->opcode == SODE_OP_PUT ? is_long(cmd) && !mark_piece(slot, cmd)
					: slot->io != NULL)) {
		sode_io_finish(io, SODE_STATUS_MALFORMED, 0);
		return false;
	}
	if (io->timing.generation != 0) {
		slot->joined_at = spdk_max(slot->joined_at, io->timing.time);
	}
	if (cmd->opcode == SODE_OP_PUT) {
		spdk_copy_iovs_to_buf(slot->message + cmd->offset, cmd->length, io->iovs,
				      io->iovcnt);
		slot->transferred += spdk_min(cmd->length, slot->message_len - slot->transferred);
		sode_io_finish(io, SODE_STATUS_OK, 0);
	} else {
		slot->io = io;
	}
	if (slot->io == NULL || slot->transferred < slot->message_len) {
		return false;
	}
	TAILQ_REMOVE(&slot->channel->joining, slot, link);
	slot->io->timing.time = slot->joined_at;
	return true;
}

/* Parts of the same request may be waiting for a slot, and must not wait behind this one. */
static bool
join_waiting(struct sode_slot *slot)
{
	struct sode_io *io;

	while ((io = sode_waiting_take_part(slot)) != NULL) {
		if (join(slot, io)) {
			return true;
		}
	}
	return false;
}

/* There must be a free slot. */
static void
open_slot(struct sode_channel *channel, struct sode_io *io)
{
	struct sode_slot *slot = TAILQ_FIRST(&channel->free);

	TAILQ_REMOVE(&channel->free, slot, link);
	channel->free_count--;
	sode_client_enter(channel, io->client);
	slot->client = io->client;
	slot->client->slots++;
	if (slot == channel->last_own_key) {
		channel->last_own_key = NULL;
	}
	if (io->cmd.opcode == SODE_OP_RUN_INLINE) {
		slot->io = io;
		start(slot);
		return;
	}
	slot->io = NULL;
	slot->connection = io->cmd.connection;
	slot->tag = io->cmd.tag;
	slot->message_len = (uint32_t)io->cmd.message_len;
	slot->transferred = 0;
	slot->joined_at = 0;
	slot->deadline = sode_slot_expiry();
	sode_client_charge(&channel->clients, slot->client,
			   spdk_min(slot->message_len, SODE_MAX_MESSAGE) / 4);
	if (!is_long(&io->cmd)) {
		/* Pieces that overlap would leave a gap, through which the last request would show.
		 */
		memset(slot->message, 0, slot->message_len);
		slot->message_used = slot->message_len;
	} else if (!take_long_message(slot)) {
		slot->io = io;
		sode_slot_finish(slot, SODE_STATUS_NO_MEMORY, 0);
		return;
	}
	TAILQ_INSERT_TAIL(&channel->joining, slot, link);
	if (join(slot, io) || join_waiting(slot)) {
		start(slot);
	}
}

static bool
is_well_formed(const struct sode_io *io)
{
	const struct sode_wire_cmd *cmd = &io->cmd;
	bool may_be_long = cmd->opcode == SODE_OP_SCAN ||
			   (cmd->opcode == SODE_OP_PUT && cmd->action == SODE_PUT_LONG);

	if (cmd->message_len == 0 ||
	    cmd->message_len > (may_be_long ? SODE_MAX_SCAN_MESSAGE : SODE_MAX_MESSAGE)) {
		return false;
	}
	return cmd->opcode != SODE_OP_PUT ||
	       (cmd->length <= io->nbytes && cmd->offset <= cmd->message_len &&
		cmd->length <= cmd->message_len - cmd->offset);
}

static bool
is_part_of(const struct sode_io *io, const struct sode_slot *slot)
{
	return io->cmd.tag == slot->tag && io->cmd.connection == slot->connection &&
	       io->client == slot->client;
}

static bool
may_open(const struct sode_channel *channel, const struct sode_io *io)
{
	const struct sode_client *client = io->client;

	return client->slots < SLOTS_PER_FREE * channel->free_count &&
	       sode_client_has_credit(&channel->clients, client) &&
	       (!is_long(&io->cmd) || sode_scan_may_take(channel, client, SODE_USE_MESSAGE));
}

void
sode_slot_admit(struct sode_io *io)
{
	struct sode_channel *channel = io->channel;
	struct sode_slot *slot;

	io->client = sode_client_find(&channel->clients, sode_client_id(spdk_bdev_io_from_ctx(io)));
	if (io->cmd.opcode != SODE_OP_RUN_INLINE) {
		if (!is_well_formed(io)) {
			sode_io_finish(io, SODE_STATUS_MALFORMED, 0);
			return;
		}
		TAILQ_FOREACH_REVERSE(slot, &channel->joining, sode_slot_list, link) {
			if (is_part_of(io, slot)) {
				if (join(slot, io)) {
					start(slot);
				}
				return;
			}
		}
	}
	if (TAILQ_EMPTY(&io->client->waiting) && may_open(channel, io)) {
		open_slot(channel, io);
	} else {
		sode_waiting_add(io, sode_slot_expiry());
	}
}

static struct sode_io *
next_to_admit(struct sode_channel *channel)
{
	struct sode_client *client;

	if (channel->free_count == 0) {
		return NULL;
	}
	TAILQ_FOREACH(client, &channel->clients.waiting, waiting_link) {
		if (may_open(channel, TAILQ_FIRST(&client->waiting))) {
			return TAILQ_FIRST(&client->waiting);
		}
	}
	return NULL;
}

void
sode_slots_admit_waiting(struct sode_channel *channel)
{
	struct sode_io *io;

	/* A request that fails at once comes back here, and must not recurse. */
	if (channel->admitting) {
		return;
	}
	channel->admitting = true;
	while ((io = next_to_admit(channel)) != NULL) {
		sode_waiting_remove(io);
		/* The modelled device has as few slots. */
		if (io->timing.generation != 0) {
			io->timing.time = spdk_max(io->timing.time, channel->pacer.now);
		}
		open_slot(channel, io);
	}
	channel->admitting = false;
}

void
sode_slot_drop_request(struct sode_slot *slot)
{
	if (slot->chain.trail != NULL) {
		sode_slot_note_use(slot, (uint32_t)(slot->chain.trail - slot->message));
		slot->chain.trail = NULL;
	}
	if (slot->program != NULL) {
		sode_cache_put(&slot->program->entry);
		slot->program = NULL;
	}
	while (slot->map_count > 0) {
		sode_cache_put(&slot->maps[--slot->map_count]->entry);
	}
	/* Last, since an atomic operation would wait for its stores. */
	sode_chain_wipe(&slot->chain);
}

/* The slot last used is the one in the CPU's cache, but those whose keys differ go first. */
static void
put_free(struct sode_slot *slot)
{
	struct sode_channel *channel = slot->channel;

	if (slot->repeats_key && channel->last_own_key != NULL) {
		TAILQ_INSERT_AFTER(&channel->free, channel->last_own_key, slot, link);
		return;
	}
	TAILQ_INSERT_HEAD(&channel->free, slot, link);
	if (!slot->repeats_key && channel->last_own_key == NULL) {
		channel->last_own_key = slot;
	}
}

void
sode_slot_own_message(struct sode_slot *slot)
{
	slot->message = slot->chain.arena + SODE_CHAIN_ARENA_SIZE;
	sode_scan_give_back(slot, SODE_USE_MESSAGE);
}

void
sode_slot_release(struct sode_slot *slot)
{
	struct sode_channel *channel = slot->channel;
	bool had_areas =
		slot->areas[SODE_USE_MESSAGE] != NULL || slot->areas[SODE_USE_ARENA] != NULL;

	sode_slot_drop_request(slot);
	slot->kept = false;
	slot->scan = 0;
	if (had_areas) {
		sode_slot_own_message(slot);
		sode_scan_give_back(slot, SODE_USE_ARENA);
	}
	/* Later requests will have this slot's key. */
	if (slot->closed_keys != 0) {
		memset(slot->message, 0, slot->message_used);
	}
	slot->message_used = 0;
	put_free(slot);
	channel->free_count++;
	slot->client->slots--;
	sode_client_leave(&channel->clients, slot->client);
	if (!TAILQ_EMPTY(&channel->clients.waiting)) {
		sode_slots_admit_waiting(channel);
	}
	if (had_areas) {
		sode_scans_start_waiting(channel);
	}
}

void
sode_slot_finish(struct sode_slot *slot, enum sode_status status, uint32_t dword0)
{
	if (slot->io != NULL) {
		sode_io_finish(slot->io, status, dword0);
	}
	sode_slot_release(slot);
}

void
sode_slot_reply(struct sode_slot *slot, uint32_t len)
{
	sode_slot_note_use(slot, len);
	sode_io_reply(slot->io, slot->message, len);
	sode_slot_release(slot);
}

/* A paused subsystem holds back the rest of a message, and yet waits for the command. */
static void
give_up_joining(struct sode_channel *channel)
{
	struct sode_slot_list unwanted = TAILQ_HEAD_INITIALIZER(unwanted);
	struct sode_slot *slot, *next;

	TAILQ_FOREACH_SAFE(slot, &channel->joining, link, next) {
		if (slot->io != NULL && sode_io_is_unwanted(slot->io)) {
			TAILQ_REMOVE(&channel->joining, slot, link);
			TAILQ_INSERT_TAIL(&unwanted, slot, link);
		}
	}
	TAILQ_FOREACH_SAFE(slot, &unwanted, link, next) {
		sode_count(&channel->stats, SODE_COUNT_TURNED_AWAY);
		sode_io_give_up(slot->io);
		sode_slot_release(slot);
	}
}

int
sode_slots_expire(void *arg)
{
	struct sode_channel *channel = arg;
	uint64_t now = spdk_get_ticks();
	struct sode_slot *slot;
	int rc = SPDK_POLLER_IDLE;

	while ((slot = TAILQ_FIRST(&channel->joining)) != NULL && slot->deadline < now) {
		TAILQ_REMOVE(&channel->joining, slot, link);
		sode_count(&channel->stats, SODE_COUNT_EXPIRED_MESSAGES);
		sode_slot_finish(slot, SODE_STATUS_EXPIRED, 0);
		rc = SPDK_POLLER_BUSY;
	}
	if (sode_slots_expire_replies(channel, now)) {
		rc = SPDK_POLLER_BUSY;
	}
	sode_scans_expire(channel, now);
	sode_waiting_expire(channel, now);
	give_up_joining(channel);
	sode_slots_recall(channel, now);
	sode_clients_settle(channel, now);
	sode_stats_note_slots(&channel->stats, SODE_SLOTS - channel->free_count);
	return rc;
}
