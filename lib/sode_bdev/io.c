/* SPDX-License-Identifier: BSD-3-Clause */

/* Where each I/O enters the bdev. */

#include "sode_bdev/device.h"
#include "sode_bdev/slot.h"
#include "spdk/nvme_spec.h"
#include "spdk/util.h"

struct sode_base_op *
sode_io_base_op(struct sode_io *io, enum spdk_bdev_io_type type,
		void (*done)(struct sode_base_op *op, bool success))
{
	if (type == SPDK_BDEV_IO_TYPE_FLUSH) {
		sode_count(&io->channel->stats, SODE_COUNT_FLUSHES);
	}
	io->op.base = &io->channel->device->base;
	io->op.channel = io->channel->base;
	io->op.type = type;
	io->op.zone_epoch = 0;
	io->op.zero_unwritten = false;
	io->op.done = done;
	io->dword0 = 0;
	return &io->op;
}

/* SPDK would pass on a completion made here by message, and TCP then sends smaller batches. */
void
sode_io_submit_base(struct sode_io *io)
{
	const struct sode_base *base = io->op.base;

	if (io->op.type == SPDK_BDEV_IO_TYPE_READ && base->memory != NULL) {
		__builtin_prefetch(base->memory + io->op.offset_blocks * base->block_size);
		TAILQ_INSERT_TAIL(&io->channel->copying, io, link);
	} else {
		sode_base_submit(&io->op);
	}
}

bool
sode_io_copy_all(struct sode_channel *channel)
{
	TAILQ_HEAD(, sode_io) ios = TAILQ_HEAD_INITIALIZER(ios);
	struct sode_io *io, *next;

	if (TAILQ_EMPTY(&channel->copying)) {
		return false;
	}
	/* A completion may submit another read. */
	TAILQ_CONCAT(&ios, &channel->copying, link);
	TAILQ_FOREACH_SAFE(io, &ios, link, next) {
		sode_base_read_in_place(&io->op);
	}
	return true;
}

static void
hello(struct sode_io *io)
{
	struct sode_device *device = io->channel->device;
	const struct sode_pacer *pacer = &io->channel->pacer;
	uint64_t totals[SODE_COUNTERS];
	struct sode_wire_hello reply = {
		.magic = SODE_WIRE_MAGIC,
		.version = sode_wire_nearest(io->cmd.version),
		.flags = sode_base_can_flush(&device->base) ? SODE_HELLO_CAN_FLUSH : 0,
		.lease_ms = device->lease.duration_ms,
		.default_policy = (uint16_t)device->default_policy,
		.policy_count = (uint16_t)sode_policy_count(),
		.round_trip_ns = 2 * pacer->profile.link.latency_ns,
		.byte_ps = sode_profile_byte_ps(&pacer->profile),
	};

	reply.flags |= SODE_HELLO_RESUMES | SODE_HELLO_NAMES_MEDIA | SODE_HELLO_SCANS;
	reply.flags |= SODE_HELLO_PULLS | SODE_HELLO_HOLES | SODE_HELLO_DISK;
	reply.flags |= pacer->generation != 0 ? SODE_HELLO_EMULATED : 0;
	if (!device->pushdown && reply.version >= SODE_WIRE_KNOWS_SWITCH) {
		reply.flags |= SODE_HELLO_PUSHDOWN_OFF;
	} else if (!device->pushdown) {
		/* Which saves an older client from sending chains only to have them handed back. */
		reply.default_policy = SODE_POLICY_HOST;
	}
	if (io->cmd.version < sode_wire_versions().newest) {
		sode_count(&io->channel->stats, SODE_COUNT_OLD_GREETINGS);
	}
	sode_stats_total(&device->stats, totals);
	reply.emulated_commands = totals[SODE_COUNT_EMULATED_COMMANDS];
	reply.emulated_ns = totals[SODE_COUNT_EMULATED_NS];
	reply.lag_ns = totals[SODE_COUNT_LAG_NS];
	for (uint32_t i = 0; i < reply.policy_count; i++) {
		memcpy(reply.policies[i], sode_policy_at(i)->name, SODE_POLICY_NAME_SIZE);
	}
	sode_io_reply(io, &reply, sizeof(reply));
}

static void
arrive(struct sode_io *io, uint64_t bytes_in)
{
	struct sode_pacer *pacer = &io->channel->pacer;

	if (pacer->generation != 0) {
		sode_pacer_begin(pacer, &io->timing);
		io->timing.time = sode_pacer_link(pacer, &io->timing, SODE_TO_DEVICE, bytes_in);
	}
}

/* A volume needs blocks that can be overwritten. */
static void
refuse_lease(struct sode_io *io)
{
	sode_io_finish(io, SODE_STATUS_READ_ONLY, 0);
}

static void
dispatch_command(struct sode_io *io)
{
	void (*handler)(struct sode_io *io);

	/* Scans have no need to make way for more of themselves. */
	io->channel->own_processor.lane.activity +=
		io->cmd.opcode != SODE_OP_SCAN && io->cmd.opcode != SODE_OP_PUT;
	switch (io->cmd.opcode) {
	case SODE_OP_HELLO:
		hello(io);
		return;
	case SODE_OP_RUN_INLINE:
	case SODE_OP_RUN:
	case SODE_OP_PUT:
	case SODE_OP_LOAD_PROGRAM:
	case SODE_OP_LOAD_MAP:
	case SODE_OP_SCAN:
		handler = sode_slot_admit;
		break;
	case SODE_OP_STORE_KEPT:
		handler = sode_scan_store;
		break;
	case SODE_OP_DROP:
		handler = sode_scan_drop;
		break;
	case SODE_OP_FETCH:
		handler = sode_slot_fetch;
		break;
	case SODE_OP_PUT_STATS:
		handler = sode_statement_put;
		break;
	case SODE_OP_GET_STATS:
		handler = sode_statement_get;
		break;
	case SODE_OP_DISK:
		handler = sode_disk_command;
		break;
	case SODE_OP_LEASE:
		handler =
			io->channel->device->base.zones == NULL ? sode_lease_command : refuse_lease;
		break;
	case SODE_OP_READ:
	case SODE_OP_WRITE:
	case SODE_OP_ZERO:
	case SODE_OP_FLUSH:
		handler = sode_fenced_io;
		break;
	case SPDK_NVME_OPC_ZONE_MGMT_SEND:
	case SPDK_NVME_OPC_ZONE_MGMT_RECV:
	case SPDK_NVME_OPC_ZONE_APPEND:
		arrive(io, io->cmd.opcode == SPDK_NVME_OPC_ZONE_APPEND ? io->nbytes : 0);
		sode_zone_command(io);
		return;
	case SODE_OP_ZONE_CLAIM:
	case SODE_OP_ZONE_STATE:
		handler = sode_zone_command;
		break;
	default:
		spdk_bdev_io_complete_nvme_status(spdk_bdev_io_from_ctx(io), 0,
						  SPDK_NVME_SCT_GENERIC,
						  SPDK_NVME_SC_INVALID_OPCODE);
		return;
	}
	/* Like a greeting, leases, statistics and proofs of the disk are on the real clock. */
	if (io->cmd.opcode != SODE_OP_LEASE && io->cmd.opcode != SODE_OP_PUT_STATS &&
	    io->cmd.opcode != SODE_OP_GET_STATS && io->cmd.opcode != SODE_OP_DISK) {
		arrive(io,
		       (io->cmd.opcode & 3) == SPDK_NVME_DATA_HOST_TO_CONTROLLER ? io->nbytes : 0);
	}
	if (sode_wire_speaks(io->cmd.version)) {
		handler(io);
	} else {
		sode_io_finish(io, SODE_STATUS_VERSION, sode_wire_nearest(io->cmd.version));
	}
}

static void
submit_command(struct sode_io *io, struct spdk_bdev_io *bdev_io)
{
	memcpy(&io->cmd, &bdev_io->u.nvme_passthru.cmd, sizeof(io->cmd));
	io->nbytes = bdev_io->u.nvme_passthru.nbytes;
	if (bdev_io->type == SPDK_BDEV_IO_TYPE_NVME_IOV_MD) {
		io->iovs = bdev_io->u.nvme_passthru.iovs;
		io->iovcnt = bdev_io->u.nvme_passthru.iovcnt;
	} else {
		io->iov = (struct iovec){bdev_io->u.nvme_passthru.buf, io->nbytes};
		io->iovs = &io->iov;
		io->iovcnt = io->nbytes > 0;
	}
	dispatch_command(io);
}

static void
passed_through(struct sode_base_op *op, bool success)
{
	sode_io_finish_base(SPDK_CONTAINEROF(op, struct sode_io, op),
			    success ? SODE_STATUS_OK : SODE_STATUS_MEDIA);
}

static void
pass_through(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io, bool has_buffer)
{
	struct sode_io *io = (struct sode_io *)bdev_io->driver_ctx;
	struct sode_base_op *op = sode_io_base_op(io, bdev_io->type, passed_through);

	if (!has_buffer) {
		passed_through(op, false);
		return;
	}
	op->iovs = bdev_io->u.bdev.iovs;
	op->iovcnt = bdev_io->u.bdev.iovcnt;
	op->offset_blocks = bdev_io->u.bdev.offset_blocks;
	op->num_blocks = bdev_io->u.bdev.num_blocks;
	op->zero_unwritten = true;
	io->channel->own_processor.lane.activity++;
	arrive(io, op->type == SPDK_BDEV_IO_TYPE_WRITE ? op->num_blocks * op->base->block_size : 0);
	sode_io_submit_base(io);
}

static void
submit_zoned(struct sode_io *io, const struct spdk_bdev_io *bdev_io)
{
	bool has_data = bdev_io->type == SPDK_BDEV_IO_TYPE_WRITE ||
			bdev_io->type == SPDK_BDEV_IO_TYPE_ZONE_APPEND;

	if (io->channel->device->base.zones == NULL) {
		sode_io_finish(io, SODE_STATUS_INVALID_OPCODE, 0);
		return;
	}
	arrive(io, has_data ? bdev_io->u.bdev.num_blocks * bdev_io->bdev->blocklen : 0);
	sode_zone_bdev_io(io);
}

void
sode_io_submit(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io)
{
	struct sode_io *io = (struct sode_io *)bdev_io->driver_ctx;

	io->channel = spdk_io_channel_get_ctx(ch);
	io->timing.generation = 0;
	io->slot = NULL;
	io->bytes_out = 0;
	io->has_report = false;
	io->guard.epoch = 0;
	io->channel->usage.commands++;
	switch (bdev_io->type) {
	case SPDK_BDEV_IO_TYPE_NVME_IO:
	case SPDK_BDEV_IO_TYPE_NVME_IOV_MD:
		submit_command(io, bdev_io);
		break;
	case SPDK_BDEV_IO_TYPE_READ:
		sode_disk_note_read(&io->channel->device->disk, bdev_io->u.bdev.offset_blocks);
		spdk_bdev_io_get_buf(bdev_io, pass_through,
				     bdev_io->u.bdev.num_blocks * bdev_io->bdev->blocklen);
		break;
	case SPDK_BDEV_IO_TYPE_GET_ZONE_INFO:
	case SPDK_BDEV_IO_TYPE_ZONE_MANAGEMENT:
	case SPDK_BDEV_IO_TYPE_ZONE_APPEND:
		submit_zoned(io, bdev_io);
		break;
	default:
		if (bdev_io->type == SPDK_BDEV_IO_TYPE_WRITE && bdev_io->bdev->zoned) {
			submit_zoned(io, bdev_io);
		} else {
			pass_through(ch, bdev_io, true);
		}
		break;
	}
}
