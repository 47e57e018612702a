/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/hop.h"
#include "spdk/util.h"

#define EXPIRY_PERIOD_US 100000
#define MAX_SPAN (64U << 10)
/* Small buffers kept at hand. Large ones come straight from the shared pool. */
#define IOBUF_CACHE 32

int
sode_channel_create(void *device, void *arg)
{
	struct sode_channel *channel = arg;
	struct spdk_iobuf_opts iobuf;
	struct spdk_bdev_opts bdev;
	uint32_t block_size;
	int rc;

	channel->device = device;
	channel->thread = spdk_get_thread();
	TAILQ_INIT(&channel->copying);
	block_size = channel->device->base.block_size;
	spdk_bdev_get_opts(&bdev, sizeof(bdev));
	spdk_iobuf_get_opts(&iobuf, sizeof(iobuf));
	channel->max_span =
		spdk_max(spdk_min(iobuf.large_bufsize, MAX_SPAN) / block_size, 1) * block_size;

	rc = spdk_iobuf_channel_init(&channel->iobuf, SODE_IOBUF_MODULE, IOBUF_CACHE, 0);
	if (rc != 0) {
		return rc;
	}
	sode_scans_init(channel);
	sode_stats_attach(&channel->device->stats, &channel->stats);
	channel->base = spdk_bdev_get_io_channel(channel->device->base.desc);
	channel->chain_poller = SPDK_POLLER_REGISTER(sode_hop_poll, channel, 0);
	channel->expiry_poller = SPDK_POLLER_REGISTER(sode_slots_expire, channel, EXPIRY_PERIOD_US);
	if (sode_slots_init(channel) != 0 ||
	    sode_pacer_init(&channel->pacer, &channel->device->emulator, bdev.bdev_io_pool_size) !=
		    0 ||
	    channel->base == NULL || channel->chain_poller == NULL ||
	    channel->expiry_poller == NULL) {
		sode_channel_destroy(device, channel);
		return -ENOMEM;
	}
	return 0;
}

/* No command is outstanding, so no slot holds anything but bytes. */
void
sode_channel_destroy(void *device, void *arg)
{
	struct sode_channel *channel = arg;

	spdk_poller_unregister(&channel->chain_poller);
	spdk_poller_unregister(&channel->expiry_poller);
	sode_scans_fini(channel);
	sode_slots_fini(channel);
	sode_pacer_fini(&channel->pacer);
	sode_cache_front_clear(&channel->programs);
	sode_cache_front_clear(&channel->maps);
	if (channel->base != NULL) {
		spdk_put_io_channel(channel->base);
	}
	sode_stats_detach(&channel->device->stats, &channel->stats);
	spdk_iobuf_channel_fini(&channel->iobuf);
}
