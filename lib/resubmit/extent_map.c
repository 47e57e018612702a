/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/extent_map.h"

#include <stdlib.h>

static _Atomic uint64_t g_next_version = 1;

struct sode_extent_map *
sode_extent_map_alloc(uint32_t count)
{
	struct sode_extent_map *map = calloc(1, sizeof(*map) + count * sizeof(map->extents[0]));

	if (map != NULL) {
		atomic_init(&map->refs, 1);
		map->count = count;
	}
	return map;
}

struct sode_extent_map *
sode_extent_map_get(struct sode_extent_map *map)
{
	atomic_fetch_add_explicit(&map->refs, 1, memory_order_relaxed);
	return map;
}

void
sode_extent_map_put(struct sode_extent_map *map)
{
	if (map != NULL && atomic_fetch_sub_explicit(&map->refs, 1, memory_order_acq_rel) == 1) {
		free(map);
	}
}

static uint64_t
extent_end(const struct sode_extent_map *map, uint32_t index)
{
	return index + 1 < map->count ? map->extents[index + 1].offset : map->size;
}

uint64_t
sode_extent_map_lookup(const struct sode_extent_map *map, uint64_t offset, uint64_t *len)
{
	uint32_t low = 0, high = map->count;
	uint64_t left;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (map->extents[middle].offset <= offset) {
			low = middle;
		} else {
			high = middle;
		}
	}
	left = extent_end(map, low) - offset;
	if (*len > left) {
		*len = left;
	}
	if (map->extents[low].address == SODE_HOLE) {
		return SODE_HOLE;
	}
	return map->extents[low].address + (offset - map->extents[low].offset);
}

bool
sode_extent_map_is_valid(const struct sode_extent_map *map, uint64_t capacity)
{
	if (map->count == 0) {
		return map->size == 0;
	}
	for (uint32_t i = 0; i < map->count; i++) {
		const struct sode_extent *extent = &map->extents[i];
		uint64_t end = extent_end(map, i);

		if (end <= extent->offset) {
			return false;
		}
		if (extent->address != SODE_HOLE &&
		    (extent->address > capacity ||
		     end - extent->offset > capacity - extent->address)) {
			return false;
		}
	}
	/* Holes leave the size unbounded by the device, and sums of offsets must not wrap. */
	return map->extents[0].offset == 0 && map->size <= INT64_MAX;
}

uint64_t
sode_extent_map_hole_bytes(const struct sode_extent_map *map)
{
	uint64_t bytes = 0, end = map->size;

	for (uint32_t i = map->count; i-- > 0; end = map->extents[i].offset) {
		bytes += map->extents[i].address == SODE_HOLE ? end - map->extents[i].offset : 0;
	}
	return bytes;
}

void
sode_map_source_extend(struct sode_map_source *source)
{
	atomic_store(&source->version, atomic_fetch_add(&g_next_version, 1));
}

void
sode_map_source_invalidate(struct sode_map_source *source)
{
	sode_map_source_extend(source);
	atomic_store(&source->valid_from, atomic_load(&source->version));
}
