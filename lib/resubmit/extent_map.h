/* SPDX-License-Identifier: BSD-3-Clause */

/* A file's offsets as device addresses, and the interface through which files supply them. */

#ifndef SODE_RESUBMIT_EXTENT_MAP_H
#define SODE_RESUBMIT_EXTENT_MAP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The address of an extent that has no blocks, and reads as zeros. */
#define SODE_HOLE UINT64_MAX

/* In bytes. An extent ends where the next begins, and the last one at the file's size. */
struct sode_extent {
	uint64_t offset;
	uint64_t address;
};

/* Immutable once shared, so any thread may hold one. Extents are sorted, and start at offset 0. */
struct sode_extent_map {
	atomic_uint refs;
	uint32_t count;
	uint64_t version;
	uint64_t size;
	/* On a zoned namespace, its epoch when the map was made. Otherwise 0. */
	uint64_t zone_epoch;
	/* It is of a descriptor whose blocks the device may not read, and has no extents. */
	bool host_only;
	struct sode_extent extents[];
};

/* A zeroed map with room for `count` extents and one reference, or NULL. */
struct sode_extent_map *sode_extent_map_alloc(uint32_t count);
struct sode_extent_map *sode_extent_map_get(struct sode_extent_map *map);
/* NULL is allowed. */
void sode_extent_map_put(struct sode_extent_map *map);

/*
 * The address of `offset`, which is inside the file, or SODE_HOLE. `*len` is cut to what is
 * contiguous there.
 */
uint64_t sode_extent_map_lookup(const struct sode_extent_map *map, uint64_t offset, uint64_t *len);

uint64_t sode_extent_map_hole_bytes(const struct sode_extent_map *map);

/* Whether the map is well formed, and its blocks lie inside a device of `capacity` bytes. */
bool sode_extent_map_is_valid(const struct sode_extent_map *map, uint64_t capacity);

/*
 * Anything that chains can read. Readers work optimistically: they take a snapshot, read through
 * it, and then ask sode_map_source_holds() whether what they read was the file's.
 */
struct sode_map_source {
	/* Unique in the process to this file's present size and extents. */
	_Atomic uint64_t version;
	/* The oldest version whose bytes are all still where it says. */
	_Atomic uint64_t valid_from;
	/* A new reference to the present map, or NULL without memory. It never waits for I/O. */
	struct sode_extent_map *(*snapshot)(struct sode_map_source *source);
};

/* Call when the file has grown, after its new bytes are written. Older maps still hold. */
void sode_map_source_extend(struct sode_map_source *source);

/* Call to initialise a source, and before any byte of its file is given up or moved. */
void sode_map_source_invalidate(struct sode_map_source *source);

static inline bool
sode_map_source_holds(struct sode_map_source *source, const struct sode_extent_map *map)
{
	return map->version >= atomic_load(&source->valid_from);
}

#endif
