/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading a request's data into its arena. The base never sees the arena, so it needs no DMA
 * memory. */

#include "sode_bdev/hop.h"
#include "spdk/util.h"

/* Past this much of a piece, the CPU's own prefetcher has caught on. */
#define PREFETCH_BYTES 1024U

/* A RAM disk can be read at any byte. */
static struct sode_piece
next_in_memory(struct sode_cursor *cursor)
{
	return sode_cursor_next(cursor, 1, SODE_MAX_DATA);
}

static void read_next_piece(struct sode_slot_read *read);

static void
lane_finished(struct sode_slot *slot)
{
	if (--slot->reads_in_flight == 0) {
		slot->read_done(slot);
	}
}

static void
piece_read(struct sode_base_op *op, bool success)
{
	struct sode_slot_read *read = SPDK_CONTAINEROF(op, struct sode_slot_read, op);
	struct sode_slot *slot = read->slot;

	if (success) {
		memcpy(slot->read_to + read->piece.at,
		       (uint8_t *)read->iov.iov_base + read->piece.skip, read->piece.len);
	} else {
		slot->read_status = sode_base_status(op, false);
	}
	spdk_iobuf_put(&slot->channel->iobuf, read->iov.iov_base, read->piece.span);
	read_next_piece(read);
}

static void
got_buffer(struct spdk_iobuf_entry *entry, void *buffer)
{
	struct sode_slot_read *read = SPDK_CONTAINEROF(entry, struct sode_slot_read, buffer_wait);
	struct sode_channel *channel = read->slot->channel;
	const struct sode_base *base = &channel->device->base;

	read->iov = (struct iovec){buffer, read->piece.span};
	read->op = (struct sode_base_op){
		.base = base,
		.channel = channel->base,
		.type = SPDK_BDEV_IO_TYPE_READ,
		.iovs = &read->iov,
		.iovcnt = 1,
		.offset_blocks = read->piece.address / base->block_size,
		.num_blocks = read->piece.span / base->block_size,
		.zone_epoch = read->piece.zone_epoch,
		.done = piece_read,
	};
	sode_base_submit(&read->op);
}

/* Takes the next piece that has blocks, if there is one, and fills the holes before it. */
static bool
take_piece(struct sode_slot *slot, struct sode_piece *piece)
{
	const struct sode_channel *channel = slot->channel;

	while (slot->read_status == SODE_STATUS_OK && sode_cursor_has_more(&slot->cursor)) {
		*piece = sode_cursor_next(&slot->cursor, channel->device->base.block_size,
					  channel->max_span);
		if (piece->address != SODE_HOLE) {
			return true;
		}
		memset(slot->read_to + piece->at, 0, piece->len);
	}
	return false;
}

static void
read_next_piece(struct sode_slot_read *read)
{
	struct sode_channel *channel = read->slot->channel;
	void *buffer;

	if (!take_piece(read->slot, &read->piece)) {
		lane_finished(read->slot);
		return;
	}
	buffer = spdk_iobuf_get(&channel->iobuf, read->piece.span, &read->buffer_wait, got_buffer);
	if (buffer != NULL) {
		got_buffer(&read->buffer_wait, buffer);
	}
}

/* Other chains run while the lines come in, and sode_reader_finish() then copies them. */
void
sode_reader_prefetch(struct sode_slot *slot)
{
	const uint8_t *memory = slot->channel->device->base.memory;
	struct sode_cursor cursor = sode_chain_cursor(&slot->chain);

	while (memory != NULL && sode_cursor_has_more(&cursor)) {
		struct sode_piece piece = next_in_memory(&cursor);
		uint32_t len = piece.address != SODE_HOLE ? spdk_min(piece.len, PREFETCH_BYTES) : 0;

		for (uint32_t at = 0; at < len; at += 64) {
			__builtin_prefetch(memory + piece.address + at);
		}
	}
}

void
sode_reader_fill(struct sode_slot *slot, struct sode_cursor cursor, uint8_t *to,
		 void (*done)(struct sode_slot *slot))
{
	slot->cursor = cursor;
	slot->read_to = to;
	slot->read_done = done;
	slot->read_status = SODE_STATUS_OK;
	slot->reads_in_flight = 1;
	/* Each lane takes one piece after another, until none is left. */
	for (size_t i = 0; i < SODE_MAX_READS && sode_cursor_has_more(&slot->cursor); i++) {
		slot->reads[i].slot = slot;
		slot->reads_in_flight++;
		read_next_piece(&slot->reads[i]);
	}
	lane_finished(slot);
}

static void
arrive(struct sode_slot *slot)
{
	TAILQ_INSERT_TAIL(&slot->channel->arriving, slot, link);
}

void
sode_reader_start(struct sode_slot *slot)
{
	if (slot->channel->device->base.memory != NULL) {
		arrive(slot);
	} else {
		sode_reader_fill(slot, sode_chain_cursor(&slot->chain),
				 sode_chain_data(&slot->chain), arrive);
	}
}

bool
sode_reader_finish(struct sode_slot *slot)
{
	const uint8_t *memory = slot->channel->device->base.memory;
	struct sode_cursor cursor = sode_chain_cursor(&slot->chain);

	if (memory == NULL) {
		return slot->read_status == SODE_STATUS_OK;
	}
	while (sode_cursor_has_more(&cursor)) {
		struct sode_piece piece = next_in_memory(&cursor);

		sode_piece_copy(&piece, sode_chain_data(&slot->chain), memory);
	}
	return true;
}
