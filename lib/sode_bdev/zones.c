/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/zones.h"

#include "sode_bdev/device.h"
#include "spdk/util.h"
#include "util/error.h"

/* Zone Append answers with a block's address, and SPDK passes on only 32 bits of an answer. */
#define MAX_BLOCKS (UINT64_C(1) << 32)

static const enum spdk_nvme_zns_zone_state g_nvme_states[] = {
	[SPDK_BDEV_ZONE_STATE_EMPTY] = SPDK_NVME_ZONE_STATE_EMPTY,
	[SPDK_BDEV_ZONE_STATE_IMP_OPEN] = SPDK_NVME_ZONE_STATE_IOPEN,
	[SPDK_BDEV_ZONE_STATE_FULL] = SPDK_NVME_ZONE_STATE_FULL,
	[SPDK_BDEV_ZONE_STATE_CLOSED] = SPDK_NVME_ZONE_STATE_CLOSED,
	[SPDK_BDEV_ZONE_STATE_READ_ONLY] = SPDK_NVME_ZONE_STATE_RONLY,
	[SPDK_BDEV_ZONE_STATE_OFFLINE] = SPDK_NVME_ZONE_STATE_OFFLINE,
	[SPDK_BDEV_ZONE_STATE_EXP_OPEN] = SPDK_NVME_ZONE_STATE_EOPEN,
};

struct loading {
	struct sode_base *base;
	bool reset;
	void (*done)(struct sode_base *base, int rc);
	/* The next zone to take from `infos`. */
	uint64_t next;
	struct sode_base_op op;
	struct iovec iov;
	struct spdk_bdev_zone_info infos[];
};

static void
end_loading(struct loading *loading, int rc)
{
	if (loading->op.channel != NULL) {
		spdk_put_io_channel(loading->op.channel);
	}
	loading->done(loading->base, rc);
	free(loading);
}

static void
take_info(struct sode_zones *zones, struct sode_zone *zone, const struct spdk_bdev_zone_info *info)
{
	bool is_whole = info->state == SPDK_BDEV_ZONE_STATE_FULL ||
			info->state == SPDK_BDEV_ZONE_STATE_READ_ONLY;

	zone->capacity = spdk_min(info->capacity, zones->zone_size);
	zone->written = is_whole ? zone->capacity
				 : spdk_min(info->write_pointer - info->zone_id, zone->capacity);
	if (info->state == SPDK_BDEV_ZONE_STATE_OFFLINE) {
		zone->written = 0;
	}
	zone->state = g_nvme_states[info->state];
	zone->valid_from = zones->epoch;
	STAILQ_INIT(&zone->changes);
}

static void
load_more(struct sode_base_op *op, bool success)
{
	struct loading *loading = SPDK_CONTAINEROF(op, struct loading, op);
	struct sode_zones *zones = loading->base->zones;
	const char *name = loading->base->bdev->name;

	if (!success) {
		end_loading(loading, sode_fail(-EIO, "the base bdev %s could not %s its zones",
					       name, loading->next > 0 ? "reset" : "report"));
		return;
	}
	while (loading->next < zones->count) {
		const struct spdk_bdev_zone_info *info = &loading->infos[loading->next];
		struct sode_zone *zone = &zones->table[loading->next++];

		if (info->type == SPDK_BDEV_ZONE_TYPE_CNV ||
		    info->state >= SPDK_BDEV_ZONE_STATE_NOT_WP) {
			end_loading(loading, sode_fail(-ENOTSUP,
						       "the base bdev %s has conventional zones, "
						       "which NVMe cannot describe",
						       name));
			return;
		}
		take_info(zones, zone, info);
		if (loading->reset && zone->written > 0 &&
		    zone->state != SPDK_NVME_ZONE_STATE_RONLY) {
			zone->written = 0;
			zone->state = SPDK_NVME_ZONE_STATE_EMPTY;
			op->type = SPDK_BDEV_IO_TYPE_ZONE_MANAGEMENT;
			op->zone_action = SPDK_BDEV_ZONE_RESET;
			op->offset_blocks = info->zone_id;
			sode_base_issue(op);
			return;
		}
	}
	end_loading(loading, 0);
}

static int
make_table(struct sode_base *base)
{
	uint64_t count = spdk_bdev_get_num_zones(base->bdev), epoch;

	if (count == 0 || count > SODE_MAX_ZONES || base->bdev->blockcnt > MAX_BLOCKS ||
	    base->bdev->blockcnt % base->bdev->zone_size != 0) {
		return sode_fail(-ENOTSUP,
				 "the base bdev %s has %" PRIu64 " blocks in %" PRIu64
				 " zones, but may have up to 2^32, in 1 to %u zones of one size",
				 base->bdev->name, base->bdev->blockcnt, count, SODE_MAX_ZONES);
	}
	base->zones = calloc(1, sizeof(*base->zones) + count * sizeof(base->zones->table[0]));
	if (base->zones == NULL) {
		return sode_fail_nomem();
	}
	base->zones->zone_size = base->bdev->zone_size;
	base->zones->count = count;
	arc4random_buf(&epoch, sizeof(epoch));
	base->zones->epoch = epoch / 2 + 1;
	pthread_spin_init(&base->zones->lock, PTHREAD_PROCESS_PRIVATE);
	return 0;
}

void
sode_zones_load(struct sode_base *base, bool reset, void (*done)(struct sode_base *base, int rc))
{
	struct loading *loading;
	int rc = make_table(base);

	if (rc != 0) {
		done(base, rc);
		return;
	}
	loading = calloc(1, sizeof(*loading) + base->zones->count * sizeof(loading->infos[0]));
	if (loading == NULL) {
		done(base, sode_fail_nomem());
		return;
	}
	loading->base = base;
	loading->reset = reset;
	loading->done = done;
	loading->iov.iov_base = loading->infos;
	loading->op = (struct sode_base_op){
		.base = base,
		.channel = spdk_bdev_get_io_channel(base->desc),
		.type = SPDK_BDEV_IO_TYPE_GET_ZONE_INFO,
		.iovs = &loading->iov,
		.num_blocks = base->bdev->blockcnt,
		.done = load_more,
	};
	if (loading->op.channel == NULL) {
		end_loading(loading, sode_fail_nomem());
	} else {
		sode_base_issue(&loading->op);
	}
}

enum spdk_bdev_zone_state
sode_zone_bdev_state(enum spdk_nvme_zns_zone_state state)
{
	enum spdk_bdev_zone_state found = 0;

	while (g_nvme_states[found] != state) {
		found++;
	}
	return found;
}

/*
 * Readers load `epoch`, then `written`, then `valid_from`. So one that sees the zone empty finds
 * its own epoch stale, and one that has the new epoch sees the zone empty.
 */
void
sode_zone_forget(struct sode_zones *zones, struct sode_zone *zone)
{
	zone->valid_from = UINT64_MAX;
	zone->written = 0;
	zone->valid_from = ++zones->epoch;
}

struct sode_wire_zone_state
sode_zones_state(const struct sode_base *base, uint64_t address, uint64_t len)
{
	const struct sode_zones *zones = base->zones;
	uint64_t zone_bytes = zones->zone_size * base->block_size;
	uint64_t first = address / zone_bytes, last = (address + spdk_max(len, 1) - 1) / zone_bytes;
	struct sode_wire_zone_state state = {.epoch = zones->epoch};

	state.written = zones->table[first].written * base->block_size;
	state.capacity = zones->table[first].capacity * base->block_size;
	for (uint64_t i = first; i <= last; i++) {
		uint64_t valid_from = zones->table[i].valid_from;

		state.valid_from = spdk_max(state.valid_from, valid_from);
	}
	return state;
}

bool
sode_zones_hold(const struct sode_base *base, const struct sode_zone_guard *guard)
{
	struct sode_wire_zone_state state;

	if (guard->epoch == 0 || guard->epoch == base->zones->epoch) {
		return true;
	}
	state = sode_zones_state(base, guard->address, guard->len);
	return sode_zone_epoch_holds(&state, guard->epoch);
}

bool
sode_zones_guard_maps(struct sode_io *io, struct sode_extent_map *const *maps, uint32_t count)
{
	const struct sode_base *base = &io->channel->device->base;
	uint64_t epoch = base->zones->epoch, start = UINT64_MAX, end = 0;

	for (uint32_t i = 0; i < count; i++) {
		struct sode_zone_guard guard = {.epoch = maps[i]->zone_epoch, .len = maps[i]->size};

		if (guard.epoch == 0 || guard.len == 0) {
			continue;
		}
		guard.address = maps[i]->extents[0].address;
		if (!sode_zones_hold(base, &guard)) {
			return false;
		}
		start = spdk_min(start, guard.address);
		end = spdk_max(end, guard.address + guard.len);
	}
	if (end > 0) {
		io->guard = (struct sode_zone_guard){epoch, start, end - start};
	}
	return true;
}
