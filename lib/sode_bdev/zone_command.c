/* SPDX-License-Identifier: BSD-3-Clause */

/* SPDK's target passes NVMe's zoned commands through undecoded. Nothing in them is trusted. */

#include "sode_bdev/device.h"
#include "spdk/util.h"

static const struct sode_base *
base_of(const struct sode_io *io)
{
	return &io->channel->device->base;
}

static const struct spdk_nvme_cmd *
nvme_cmd_of(struct sode_io *io)
{
	return &spdk_bdev_io_from_ctx(io)->u.nvme_passthru.cmd;
}

static size_t
buffer_len(const struct sode_io *io)
{
	size_t len = 0;

	for (int i = 0; i < io->iovcnt; i++) {
		len += io->iovs[i].iov_len;
	}
	return len;
}

/* Starts `io->change` on the zone that begins at `block`. */
static void
change_at(struct sode_io *io, uint64_t block)
{
	const struct sode_zones *zones = base_of(io)->zones;

	io->change.zone = block / zones->zone_size;
	if (io->change.zone >= zones->count) {
		sode_io_finish(io, SODE_STATUS_OUT_OF_RANGE, 0);
	} else if (block % zones->zone_size != 0) {
		sode_io_finish(io, SODE_STATUS_INVALID_FIELD, 0);
	} else {
		sode_zone_change(io);
	}
}

static void
append(struct sode_io *io)
{
	uint64_t count = io->cmd.blocks + UINT64_C(1);

	if (buffer_len(io) != count * base_of(io)->block_size) {
		sode_io_finish(io, SODE_STATUS_INVALID_FIELD, 0);
		return;
	}
	io->change = (struct sode_zone_change){.kind = SODE_ZONE_CHANGE_WRITE,
					       .at = SODE_ZONE_ANYWHERE,
					       .len = count,
					       .claim = io->cmd.mount};
	change_at(io, io->cmd.offset);
}

void
sode_zone_store(struct sode_io *io)
{
	const struct sode_base *base = base_of(io);

	io->iovs = &io->iov;
	io->iovcnt = 1;
	io->change = (struct sode_zone_change){
		.kind = SODE_ZONE_CHANGE_WRITE,
		.zone = io->cmd.offset / base->block_size / base->zones->zone_size,
		.at = SODE_ZONE_ANYWHERE,
		.len = io->iov.iov_len / base->block_size,
		.claim = io->cmd.mount,
		.is_store = true,
	};
	sode_zone_change(io);
}

static void
claim(struct sode_io *io)
{
	const struct sode_wire_cmd *cmd = &io->cmd;
	uint32_t block_size = base_of(io)->block_size;
	bool anywhere = cmd->epoch == SODE_ZONE_ANYWHERE;

	if (cmd->mount == 0 || cmd->offset % block_size != 0 ||
	    cmd->message_len % block_size != 0 || (!anywhere && cmd->epoch % block_size != 0)) {
		sode_io_finish(io, SODE_STATUS_MALFORMED, 0);
		return;
	}
	io->change =
		(struct sode_zone_change){.kind = SODE_ZONE_CHANGE_CLAIM,
					  .at = anywhere ? cmd->epoch : cmd->epoch / block_size,
					  .len = cmd->message_len / block_size,
					  .claim = cmd->mount};
	change_at(io, cmd->offset / block_size);
}

static void
manage(struct sode_io *io, uint64_t block, uint32_t action, bool all)
{
	if (action < SPDK_NVME_ZONE_CLOSE || action > SPDK_NVME_ZONE_OFFLINE) {
		sode_io_finish(io, SODE_STATUS_INVALID_FIELD, 0);
		return;
	}
	io->change = (struct sode_zone_change){
		.kind = all ? SODE_ZONE_CHANGE_ALL_STATES : SODE_ZONE_CHANGE_ONE_STATE,
		.action = action,
	};
	change_at(io, all ? 0 : block);
}

/* NVMe leaves a full zone's write pointer undefined. Here it stays where the writes ended. */
static struct spdk_nvme_zns_zone_desc
describe(const struct sode_zones *zones, uint64_t index)
{
	const struct sode_zone *zone = &zones->table[index];
	struct spdk_nvme_zns_zone_desc desc = {.zt = SPDK_NVME_ZONE_TYPE_SEQWR,
					       .zs = zone->state,
					       .zcap = zone->capacity,
					       .zslba = index * zones->zone_size};

	desc.wp = desc.zslba + zone->written;
	return desc;
}

/* The one state that each of a report's filters lets through. */
static const uint8_t g_filters[] = {
	[SPDK_NVME_ZRA_LIST_ALL] = 0,
	[SPDK_NVME_ZRA_LIST_ZSE] = SPDK_NVME_ZONE_STATE_EMPTY,
	[SPDK_NVME_ZRA_LIST_ZSIO] = SPDK_NVME_ZONE_STATE_IOPEN,
	[SPDK_NVME_ZRA_LIST_ZSEO] = SPDK_NVME_ZONE_STATE_EOPEN,
	[SPDK_NVME_ZRA_LIST_ZSC] = SPDK_NVME_ZONE_STATE_CLOSED,
	[SPDK_NVME_ZRA_LIST_ZSF] = SPDK_NVME_ZONE_STATE_FULL,
	[SPDK_NVME_ZRA_LIST_ZSRO] = SPDK_NVME_ZONE_STATE_RONLY,
	[SPDK_NVME_ZRA_LIST_ZSO] = SPDK_NVME_ZONE_STATE_OFFLINE,
};

static void
write_report(struct sode_io *io, uint64_t first, uint8_t state, bool partial, size_t len)
{
	const struct sode_zones *zones = base_of(io)->zones;
	struct spdk_nvme_zns_zone_report header = {};
	size_t used = spdk_min(sizeof(header), len);
	struct spdk_iov_xfer out;

	spdk_iov_xfer_init(&out, io->iovs, io->iovcnt);
	spdk_iov_xfer_from_buf(&out, &header, used);
	for (uint64_t i = first; i < zones->count; i++) {
		struct spdk_nvme_zns_zone_desc desc = describe(zones, i);

		if (partial && len - used < sizeof(desc)) {
			break;
		}
		if (state == 0 || desc.zs == state) {
			used += spdk_iov_xfer_from_buf(&out, &desc,
						       spdk_min(sizeof(desc), len - used));
			header.nr_zones++;
		}
	}
	io->bytes_out = used;
	for (const uint8_t zeros[512] = {}; used < len;) {
		used += spdk_iov_xfer_from_buf(&out, zeros, spdk_min(sizeof(zeros), len - used));
	}
	spdk_copy_buf_to_iovs(io->iovs, io->iovcnt, &header, spdk_min(sizeof(header), len));
}

static void
report(struct sode_io *io)
{
	const struct spdk_nvme_cmd *cmd = nvme_cmd_of(io);
	const struct sode_zones *zones = base_of(io)->zones;
	uint64_t first = io->cmd.offset / zones->zone_size;
	uint64_t len = (cmd->cdw12 + UINT64_C(1)) * sizeof(uint32_t);
	uint8_t filter = (uint8_t)(cmd->cdw13 >> 8);

	if (first >= zones->count) {
		sode_io_finish(io, SODE_STATUS_OUT_OF_RANGE, 0);
		return;
	}
	if ((uint8_t)cmd->cdw13 != SPDK_NVME_ZONE_REPORT || filter >= SPDK_COUNTOF(g_filters) ||
	    len > buffer_len(io)) {
		sode_io_finish(io, SODE_STATUS_INVALID_FIELD, 0);
		return;
	}
	/* TCP sends the whole buffer. vfio-user takes dwords for blocks, and maps too much. */
	if (!sode_client_shares_memory(spdk_bdev_io_from_ctx(io))) {
		spdk_iov_memset(io->iovs, io->iovcnt, 0);
	}
	write_report(io, first, g_filters[filter], cmd->cdw13 & SODE_NVME_PARTIAL_REPORT, len);
	sode_io_finish(io, SODE_STATUS_OK, 0);
}

static void
tell_state(struct sode_io *io)
{
	const struct sode_base *base = base_of(io);
	struct sode_wire_zone_state state;

	if (io->cmd.offset >= base->capacity ||
	    io->cmd.message_len > base->capacity - io->cmd.offset) {
		sode_io_finish(io, SODE_STATUS_MALFORMED, 0);
		return;
	}
	state = sode_zones_state(base, io->cmd.offset, io->cmd.message_len);
	sode_io_reply(io, &state, sizeof(state));
}

void
sode_zone_command(struct sode_io *io)
{
	uint32_t dword13 = nvme_cmd_of(io)->cdw13;

	if (base_of(io)->zones == NULL) {
		sode_io_finish(io, SODE_STATUS_INVALID_OPCODE, 0);
		return;
	}
	switch (io->cmd.opcode) {
	case SPDK_NVME_OPC_ZONE_APPEND:
		append(io);
		break;
	case SPDK_NVME_OPC_ZONE_MGMT_SEND:
		manage(io, io->cmd.offset, (uint8_t)dword13, dword13 & SODE_NVME_SELECT_ALL);
		break;
	case SPDK_NVME_OPC_ZONE_MGMT_RECV:
		report(io);
		break;
	case SODE_OP_ZONE_CLAIM:
		claim(io);
		break;
	default:
		tell_state(io);
		break;
	}
}

static enum sode_status
get_info(const struct sode_zones *zones, const struct spdk_bdev_io *bdev_io)
{
	struct spdk_bdev_zone_info *infos = bdev_io->u.zone_mgmt.buf;
	uint64_t first = bdev_io->u.zone_mgmt.zone_id / zones->zone_size;

	if (bdev_io->u.zone_mgmt.zone_id % zones->zone_size != 0 || first >= zones->count ||
	    bdev_io->u.zone_mgmt.num_zones > zones->count - first) {
		return SODE_STATUS_INVALID_FIELD;
	}
	for (uint32_t i = 0; i < bdev_io->u.zone_mgmt.num_zones; i++) {
		struct spdk_nvme_zns_zone_desc desc = describe(zones, first + i);

		infos[i] = (struct spdk_bdev_zone_info){.zone_id = desc.zslba,
							.write_pointer = desc.wp,
							.capacity = desc.zcap,
							.state = sode_zone_bdev_state(desc.zs),
							.type = SPDK_BDEV_ZONE_TYPE_SEQWR};
	}
	return SODE_STATUS_OK;
}

void
sode_zone_bdev_io(struct sode_io *io)
{
	const struct spdk_bdev_io *bdev_io = spdk_bdev_io_from_ctx(io);
	const struct sode_zones *zones = base_of(io)->zones;
	uint64_t block = bdev_io->u.bdev.offset_blocks;

	if (bdev_io->type == SPDK_BDEV_IO_TYPE_GET_ZONE_INFO) {
		sode_io_finish(io, get_info(zones, bdev_io), 0);
		return;
	}
	if (bdev_io->type == SPDK_BDEV_IO_TYPE_ZONE_MANAGEMENT) {
		manage(io, bdev_io->u.zone_mgmt.zone_id,
		       sode_zone_nvme_action(bdev_io->u.zone_mgmt.zone_action), false);
		return;
	}
	io->iovs = bdev_io->u.bdev.iovs;
	io->iovcnt = bdev_io->u.bdev.iovcnt;
	io->change = (struct sode_zone_change){.kind = SODE_ZONE_CHANGE_WRITE,
					       .at = SODE_ZONE_ANYWHERE,
					       .len = bdev_io->u.bdev.num_blocks};
	if (bdev_io->type == SPDK_BDEV_IO_TYPE_WRITE) {
		io->change.at = block % zones->zone_size;
		block -= io->change.at;
	}
	change_at(io, block);
}
