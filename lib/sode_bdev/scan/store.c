/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Writing part of a kept reply to the base, under the lease that the command carries. A zone has a
 * claim in place of that, and takes one piece of each command.
 */

#include "sode_bdev/scan/job.h"

static void write_next_piece(struct sode_io *io);

static struct sode_base_op *
aim(struct sode_io *io, uint64_t address, uint32_t len,
    void (*done)(struct sode_base_op *op, bool success))
{
	struct sode_base_op *op = sode_io_base_op(io, SPDK_BDEV_IO_TYPE_WRITE, done);

	op->offset_blocks = address / op->base->block_size;
	op->num_blocks = len / op->base->block_size;
	return op;
}

static void
finish(struct sode_io *io, enum sode_status status)
{
	if (io->channel->device->base.zones == NULL) {
		sode_lease_end_write(&io->channel->device->lease);
	}
	/* For the modelled media, it was one write. */
	aim(io, io->cmd.offset, io->cmd.length, NULL);
	sode_io_finish_base(io, status);
}

/* Found anew for each piece, since the reply may go at any time. Sets `*status` for NULL. */
static const uint8_t *
find_bytes(struct sode_io *io, enum sode_status *status)
{
	const struct sode_wire_store *source = &io->store.source;
	const struct sode_slot *slot = sode_slot_find_reply(io->channel, source->ticket);

	if (slot == NULL) {
		*status = SODE_STATUS_EXPIRED;
		return NULL;
	}
	if (source->at > slot->message_len || io->cmd.length > slot->message_len - source->at) {
		*status = SODE_STATUS_MALFORMED;
		return NULL;
	}
	return slot->message + source->at + io->store.written;
}

static void
piece_written(struct sode_base_op *op, bool success)
{
	struct sode_io *io = SPDK_CONTAINEROF(op, struct sode_io, op);

	spdk_iobuf_put(&io->channel->iobuf, io->iov.iov_base, io->iov.iov_len);
	io->store.written += io->iov.iov_len;
	if (success && io->store.written < io->cmd.length) {
		write_next_piece(io);
	} else {
		finish(io, success ? SODE_STATUS_OK : SODE_STATUS_MEDIA);
	}
}

static void
got_buffer(struct spdk_iobuf_entry *entry, void *buffer)
{
	struct sode_io *io = SPDK_CONTAINEROF(entry, struct sode_io, store.buffer_wait);
	enum sode_status status = SODE_STATUS_OK;
	const uint8_t *bytes = find_bytes(io, &status);
	struct sode_base_op *op;

	if (bytes == NULL) {
		spdk_iobuf_put(&io->channel->iobuf, buffer, io->iov.iov_len);
		finish(io, status);
		return;
	}
	io->iov.iov_base = memcpy(buffer, bytes, io->iov.iov_len);
	if (io->channel->device->base.zones != NULL) {
		sode_zone_store(io);
		return;
	}
	op = aim(io, io->cmd.offset + io->store.written, io->iov.iov_len, piece_written);
	op->iovs = &io->iov;
	op->iovcnt = 1;
	sode_base_submit(op);
}

static void
write_next_piece(struct sode_io *io)
{
	struct sode_channel *channel = io->channel;
	void *buffer;

	io->iov.iov_len = spdk_min(io->cmd.length - io->store.written, channel->max_span);
	buffer = spdk_iobuf_get(&channel->iobuf, io->iov.iov_len, &io->store.buffer_wait,
				got_buffer);
	if (buffer != NULL) {
		got_buffer(&io->store.buffer_wait, buffer);
	}
}

static void
write_in_place(struct sode_io *io)
{
	enum sode_status status = SODE_STATUS_OK;
	const uint8_t *bytes = find_bytes(io, &status);

	if (bytes != NULL) {
		memcpy(io->channel->device->base.memory + io->cmd.offset, bytes, io->cmd.length);
	}
	finish(io, status);
}

void
sode_scan_store(struct sode_io *io)
{
	struct sode_device *device = io->channel->device;
	const struct sode_wire_cmd *cmd = &io->cmd;

	if (!sode_base_holds(&device->base, cmd->offset, cmd->length) || cmd->length == 0 ||
	    cmd->length > SODE_MAX_STORE || io->nbytes < sizeof(io->store.source)) {
		sode_io_finish(io, SODE_STATUS_MALFORMED, 0);
		return;
	}
	if (device->base.zones == NULL &&
	    !sode_lease_begin_write(&device->lease, cmd->mount, cmd->epoch)) {
		sode_io_finish(io, SODE_STATUS_FENCED, 0);
		return;
	}
	spdk_copy_iovs_to_buf(&io->store.source, sizeof(io->store.source), io->iovs, io->iovcnt);
	io->store.written = 0;
	if (device->base.memory != NULL) {
		write_in_place(io);
	} else {
		write_next_piece(io);
	}
}
