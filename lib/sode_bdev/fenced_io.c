/* SPDX-License-Identifier: BSD-3-Clause */

/* A volume's reads and writes. Unlike NVMe's own, they carry a lease for the device to check. */

#include "sode_bdev/device.h"
#include "spdk/util.h"

/* On a zoned namespace the epoch is its own, which the read of the base checks. */
static bool
may_read(struct sode_io *io)
{
	struct sode_device *device = io->channel->device;

	return device->base.zones != NULL || sode_lease_is_current(&device->lease, io->cmd.epoch);
}

static void
read_done(struct sode_base_op *op, bool success)
{
	struct sode_io *io = SPDK_CONTAINEROF(op, struct sode_io, op);
	enum sode_status status = sode_base_status(op, success);

	/* A new writer may have reused the blocks while they were being read. */
	if (!may_read(io)) {
		status = SODE_STATUS_FENCED;
	}
	if (status == SODE_STATUS_OK) {
		sode_count_many(&io->channel->stats, SODE_COUNT_PLAIN_READ_BYTES, io->cmd.length);
	}
	if (op->base->zones != NULL) {
		io->guard = (struct sode_zone_guard){io->cmd.epoch, io->cmd.offset, io->cmd.length};
	}
	sode_io_finish_base(io, status);
}

static void
write_done(struct sode_base_op *op, bool success)
{
	struct sode_io *io = SPDK_CONTAINEROF(op, struct sode_io, op);

	sode_lease_end_write(&io->channel->device->lease);
	sode_io_finish_base(io, success ? SODE_STATUS_OK : SODE_STATUS_MEDIA);
}

static enum spdk_bdev_io_type
type_of(enum sode_opcode opcode)
{
	switch (opcode) {
	case SODE_OP_READ:
		return SPDK_BDEV_IO_TYPE_READ;
	case SODE_OP_WRITE:
		return SPDK_BDEV_IO_TYPE_WRITE;
	case SODE_OP_ZERO:
		return SPDK_BDEV_IO_TYPE_WRITE_ZEROES;
	default:
		return SPDK_BDEV_IO_TYPE_FLUSH;
	}
}

void
sode_fenced_io(struct sode_io *io)
{
	struct sode_device *device = io->channel->device;
	const struct sode_wire_cmd *cmd = &io->cmd;
	enum spdk_bdev_io_type type = type_of(cmd->opcode);
	bool read = type == SPDK_BDEV_IO_TYPE_READ;
	bool has_data = read || type == SPDK_BDEV_IO_TYPE_WRITE;
	uint32_t block_size = device->base.block_size;
	struct sode_base_op *op;

	if (!sode_base_holds(&device->base, cmd->offset, cmd->length) ||
	    (cmd->length == 0) != (type == SPDK_BDEV_IO_TYPE_FLUSH) ||
	    (has_data && cmd->length != io->nbytes)) {
		sode_io_finish(io, SODE_STATUS_MALFORMED, 0);
		return;
	}
	if (read ? !may_read(io)
		 : !sode_lease_begin_write(&device->lease, cmd->mount, cmd->epoch)) {
		sode_io_finish(io, SODE_STATUS_FENCED, 0);
		return;
	}
	op = sode_io_base_op(io, type, read ? read_done : write_done);
	op->zone_epoch = cmd->epoch;
	op->iovs = io->iovs;
	op->iovcnt = io->iovcnt;
	op->offset_blocks = cmd->offset / block_size;
	op->num_blocks = cmd->length / block_size;
	sode_io_submit_base(io);
}
