/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/scan/job.h"

#define IDLE_SECONDS 2

/* For each reactor. The last area to be taken may pass it. */
static const uint64_t g_bounds[SODE_USES] = {
	[SODE_USE_MESSAGE] = 256 << 20,
	[SODE_USE_ARENA] = 512 << 20,
};

void
sode_scans_init(struct sode_channel *channel)
{
	struct sode_scans *scans = &channel->scans;
	bool has_keys = channel->device->wall.in_force;

	TAILQ_INIT(&scans->active);
	sode_areas_init(&scans->areas[SODE_USE_MESSAGE], has_keys ? g_sode_keys.heap : -1);
	sode_areas_init(&scans->areas[SODE_USE_ARENA], has_keys ? g_sode_keys.spare_arenas : -1);
	sode_areas_init(&scans->stacks, -1);
	sode_lane_init(&channel->own_processor.lane);
}

static void
unmap_spares(struct sode_scans *scans)
{
	sode_areas_shrink(&scans->areas[SODE_USE_MESSAGE], 0);
	sode_areas_shrink(&scans->areas[SODE_USE_ARENA], 0);
	sode_areas_shrink(&scans->stacks, 0);
}

void
sode_scans_fini(struct sode_channel *channel)
{
	for (size_t i = 0; channel->slots != NULL && i < SODE_SLOTS; i++) {
		sode_scan_give_back(&channel->slots[i], SODE_USE_MESSAGE);
		sode_scan_give_back(&channel->slots[i], SODE_USE_ARENA);
	}
	unmap_spares(&channel->scans);
	free(channel->scans.jobs);
}

void
sode_scans_trim(struct sode_scans *scans, uint64_t now)
{
	if (now > scans->last_active + IDLE_SECONDS * spdk_get_ticks_hz()) {
		unmap_spares(scans);
	}
}

/* As with slots, a client that is alone leaves some for a newcomer: here, half. */
bool
sode_scan_may_take(const struct sode_channel *channel, const struct sode_client *client,
		   enum sode_use use)
{
	return client->scans.held[use] + channel->scans.held[use] < g_bounds[use];
}

bool
sode_scan_take(struct sode_slot *slot, enum sode_use use, size_t size)
{
	struct sode_scans *scans = &slot->channel->scans;
	struct sode_area *area = sode_area_get(&scans->areas[use], size);

	if (area == NULL) {
		return false;
	}
	slot->areas[use] = area;
	slot->client->scans.held[use] += area->size;
	scans->held[use] += area->size;
	scans->last_active = spdk_thread_get_last_tsc(slot->channel->thread);
	return true;
}

void
sode_scan_give_back(struct sode_slot *slot, enum sode_use use)
{
	if (slot->areas[use] != NULL) {
		struct sode_scans *scans = &slot->channel->scans;

		slot->client->scans.held[use] -= slot->areas[use]->size;
		scans->held[use] -= slot->areas[use]->size;
		sode_area_put(&scans->areas[use], &slot->areas[use]);
	}
}
