/* SPDX-License-Identifier: BSD-3-Clause */

/* How each I/O leaves the bdev: at once, or under a profile after the media and the link. */

#include "sode_bdev/device.h"
#include "sode_bdev/observe.h"
#include "spdk/nvme_spec.h"
#include "spdk/util.h"

static void
complete(struct sode_io *io)
{
	struct spdk_bdev_io *bdev_io = spdk_bdev_io_from_ctx(io);
	bool success = io->status == SODE_STATUS_OK;

	if (io->status >= SODE_NVME_STATUS(0, 0)) {
		spdk_bdev_io_complete_nvme_status(bdev_io, 0, (int)(io->status >> 8 & 7),
						  (uint8_t)io->status);
	} else if (bdev_io->type == SPDK_BDEV_IO_TYPE_NVME_IO ||
		   bdev_io->type == SPDK_BDEV_IO_TYPE_NVME_IOV_MD) {
		spdk_bdev_io_complete_nvme_status(bdev_io, io->dword0,
						  success ? SPDK_NVME_SCT_GENERIC
							  : SPDK_NVME_SCT_VENDOR_SPECIFIC,
						  io->status);
	} else if (io->status == SODE_STATUS_REMOVED) {
		spdk_bdev_io_complete_nvme_status(bdev_io, 0, SPDK_NVME_SCT_GENERIC,
						  SPDK_NVME_SC_INVALID_NAMESPACE_OR_FORMAT);
	} else if (!success && bdev_io->type == SPDK_BDEV_IO_TYPE_READ) {
		spdk_bdev_io_complete_nvme_status(bdev_io, 0, SPDK_NVME_SCT_MEDIA_ERROR,
						  SPDK_NVME_SC_UNRECOVERED_READ_ERROR);
	} else {
		spdk_bdev_io_complete(bdev_io, success ? SPDK_BDEV_IO_STATUS_SUCCESS
						       : SPDK_BDEV_IO_STATUS_FAILED);
	}
}

/* Its real work was done early, so a zone may have been reset during its modelled reads. */
static void
complete_if_guard_holds(struct sode_io *io)
{
	if (io->guard.epoch != 0 && !sode_zones_hold(&io->channel->device->base, &io->guard)) {
		io->status = SODE_STATUS_ZONE_RESET;
	}
	complete(io);
}

/* Only now are a chain's times known. */
static void
amend_report(struct sode_io *io, uint64_t residence_ns, uint64_t lag_ns)
{
	const uint32_t times[] = {spdk_min(residence_ns, UINT32_MAX), spdk_min(lag_ns, UINT32_MAX)};
	const size_t at = offsetof(struct sode_wire_reply, report.residence_ns);

	if (io->iovs[0].iov_len >= at + sizeof(times)) {
		memcpy((uint8_t *)io->iovs[0].iov_base + at, times, sizeof(times));
	}
}

static void
release(struct sode_timing *timing)
{
	struct sode_io *io = SPDK_CONTAINEROF(timing, struct sode_io, timing);
	struct sode_channel *channel = io->channel;

	if (sode_pacer_models(&channel->pacer, timing)) {
		uint64_t now = sode_pacer_now(&channel->pacer);
		uint64_t stay_ns = now - timing->start;
		uint64_t lag_ns =
			spdk_min(timing->lag_ns + now - spdk_min(timing->time, now), stay_ns);
		uint64_t link_ns = 2 * (uint64_t)channel->pacer.profile.link.latency_ns;

		sode_count(&channel->stats, SODE_COUNT_EMULATED_COMMANDS);
		sode_count_many(&channel->stats, SODE_COUNT_EMULATED_NS, stay_ns - lag_ns);
		sode_count_many(&channel->stats, SODE_COUNT_LAG_NS, lag_ns);
		if (io->has_report) {
			sode_observe_release(io, stay_ns, lag_ns);
			amend_report(io, stay_ns - spdk_min(link_ns, stay_ns), lag_ns);
		}
	}
	complete_if_guard_holds(io);
}

static void
cross_link(struct sode_timing *timing)
{
	struct sode_io *io = SPDK_CONTAINEROF(timing, struct sode_io, timing);
	struct sode_pacer *pacer = &io->channel->pacer;

	if (!sode_pacer_models(pacer, timing)) {
		complete(io);
		return;
	}
	timing->time = sode_pacer_link(pacer, timing, SODE_TO_HOST, io->bytes_out);
	sode_pacer_wait(pacer, timing, SODE_TURN_RELEASE, release);
}

/* A link with no limit needs no booking. */
static void
approach_link(struct sode_pacer *pacer, struct sode_timing *timing)
{
	if (pacer->profile.link.mb_per_s > 0 && sode_pacer_models(pacer, timing)) {
		sode_pacer_wait(pacer, timing, SODE_TURN_MEDIA_OR_LINK, cross_link);
	} else {
		cross_link(timing);
	}
}

void
sode_io_finish(struct sode_io *io, enum sode_status status, uint32_t dword0)
{
	io->slot = NULL;
	/* A base that is going away fails its I/O, which says nothing of its media. */
	io->status = status == SODE_STATUS_MEDIA && io->channel->device->removing
			     ? SODE_STATUS_REMOVED
			     : status;
	io->dword0 = dword0;
	approach_link(&io->channel->pacer, &io->timing);
}

bool
sode_io_is_unwanted(struct sode_io *io)
{
	struct spdk_bdev_io *bdev_io = spdk_bdev_io_from_ctx(io);
	/* Older clients do not send a program again, so it gets a second in which to finish. */
	bool may_be_load = io->cmd.opcode == SODE_OP_LOAD_PROGRAM || io->cmd.opcode == SODE_OP_PUT;

	return io->channel->device->removing || sode_client_has_left(bdev_io) ||
	       sode_client_pause_age(bdev_io) > (may_be_load ? spdk_get_ticks_hz() : 0);
}

void
sode_io_give_up(struct sode_io *io)
{
	sode_io_finish(
		io, io->channel->device->removing ? SODE_STATUS_REMOVED : SODE_STATUS_EXPIRED, 0);
}

/* TCP sends the whole buffer, which would otherwise still hold another command's data. */
void
sode_io_reply(struct sode_io *io, const void *reply, uint32_t len)
{
	size_t copied = 0;

	for (int i = 0; i < io->iovcnt; i++) {
		size_t part = spdk_min(len - copied, io->iovs[i].iov_len);

		memcpy(io->iovs[i].iov_base, (const uint8_t *)reply + copied, part);
		memset((uint8_t *)io->iovs[i].iov_base + part, 0, io->iovs[i].iov_len - part);
		copied += part;
	}
	io->bytes_out = copied;
	sode_io_finish(io, SODE_STATUS_OK, 0);
}

static void
use_media(struct sode_timing *timing)
{
	struct sode_io *io = SPDK_CONTAINEROF(timing, struct sode_io, timing);
	const struct sode_base_op *op = &io->op;
	bool write = op->type == SPDK_BDEV_IO_TYPE_WRITE;
	uint64_t len = op->num_blocks * op->base->block_size;

	timing->time = sode_pacer_media(&io->channel->pacer, timing, write,
					op->offset_blocks * op->base->block_size, len);
	io->channel->pacer.last_plain_io = io->channel->pacer.now;
	io->bytes_out = write ? 0 : len;
	sode_io_finish(io, SODE_STATUS_OK, io->dword0);
}

void
sode_io_finish_base(struct sode_io *io, enum sode_status status)
{
	struct sode_pacer *pacer = &io->channel->pacer;
	struct sode_timing *timing = &io->timing;

	if (!sode_pacer_models(pacer, timing) || status != SODE_STATUS_OK ||
	    (io->op.type != SPDK_BDEV_IO_TYPE_READ && io->op.type != SPDK_BDEV_IO_TYPE_WRITE)) {
		sode_io_finish(io, status, io->dword0);
		return;
	}
	/* A RAM disk's copy is the transfer to the host, which is real and comes on top. */
	if (io->op.base->memory != NULL) {
		uint64_t copy_ns = sode_pacer_now(pacer) - timing->start;

		timing->start += copy_ns;
		timing->time += copy_ns;
	}
	sode_pacer_wait(pacer, timing, SODE_TURN_MEDIA_OR_LINK, use_media);
}
