/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/fd/fiemap.h"

#include <linux/fiemap.h>
#include <linux/fs.h>

#include "resubmit/wire.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

#define BATCH 128

/* Any other flag, known or not, means that the blocks are not simply the bytes. */
#define PLAIN_FLAGS                                                                                \
	(FIEMAP_EXTENT_LAST | FIEMAP_EXTENT_UNWRITTEN | FIEMAP_EXTENT_MERGED | FIEMAP_EXTENT_SHARED)

/* Goes through a file's extents, joining those that touch and filling the gaps with holes. */
struct walk {
	uint64_t base;
	uint64_t size;
	/* The first `room` extents are stored, but all are counted. */
	struct sode_extent *extents;
	uint32_t room;
	uint32_t count;
	/* Where the last one ends: in the file, and on the namespace. */
	uint64_t offset;
	uint64_t address;
};

static void
extend(struct walk *walk, uint64_t end, uint64_t address)
{
	end = spdk_min(end, walk->size);
	if (end <= walk->offset) {
		return;
	}
	if (walk->count == 0 || address != walk->address) {
		if (walk->count < walk->room) {
			walk->extents[walk->count] = (struct sode_extent){walk->offset, address};
		}
		walk->count++;
	}
	walk->address = address == SODE_HOLE ? SODE_HOLE : address + (end - walk->offset);
	walk->offset = end;
}

static int
fail_flags(uint32_t flags)
{
	static const struct {
		uint32_t flag;
		const char *text;
	} kinds[] = {
		{FIEMAP_EXTENT_DATA_INLINE, "inline"}, {FIEMAP_EXTENT_DATA_ENCRYPTED, "encrypted"},
		{FIEMAP_EXTENT_ENCODED, "compressed"}, {FIEMAP_EXTENT_DELALLOC, "delayed"},
		{UINT32_MAX, "not plain data"},
	};
	size_t i = 0;

	while (!(flags & kinds[i].flag)) {
		i++;
	}
	return sode_fail(-ENOTSUP, "it has an extent that is %s (FIEMAP flags %#x)", kinds[i].text,
			 flags);
}

static int
take_extent(struct walk *walk, const struct fiemap_extent *extent)
{
	uint64_t address;

	if (extent->fe_flags & ~PLAIN_FLAGS) {
		return fail_flags(extent->fe_flags);
	}
	extend(walk, extent->fe_logical, SODE_HOLE);
	address = walk->base + extent->fe_physical + (walk->offset - extent->fe_logical);
	extend(walk, extent->fe_logical + extent->fe_length,
	       extent->fe_flags & FIEMAP_EXTENT_UNWRITTEN ? SODE_HOLE : address);
	return 0;
}

/* It stops early once it has counted more than `most`. */
static int
run(struct walk *walk, int fd, uint32_t flags, uint32_t most)
{
	union {
		struct fiemap head;
		uint8_t bytes[sizeof(struct fiemap) + BATCH * sizeof(struct fiemap_extent)];
	} batch;
	int rc = 0;

	while (rc == 0 && walk->offset < walk->size && walk->count <= most) {
		batch.head = (struct fiemap){.fm_start = walk->offset,
					     .fm_length = walk->size - walk->offset,
					     .fm_flags = flags,
					     .fm_extent_count = BATCH};
		if (ioctl(fd, FS_IOC_FIEMAP, &batch) != 0) {
			rc = -errno;
			return sode_fail(rc, "it could not be written out and mapped: %s",
					 spdk_strerror(-rc));
		}
		for (uint32_t i = 0; i < batch.head.fm_mapped_extents && rc == 0; i++) {
			rc = take_extent(walk, &batch.head.fm_extents[i]);
		}
		if (batch.head.fm_mapped_extents < BATCH) {
			extend(walk, walk->size, SODE_HOLE);
		}
		flags = 0;
	}
	return rc;
}

int
sode_fiemap_read(int fd, uint64_t base, uint64_t size, struct sode_extent_map **_map)
{
	struct walk counting = {.base = base, .size = size}, walk = counting;
	struct sode_extent_map *map;
	int rc = run(&counting, fd, FIEMAP_FLAG_SYNC, SODE_MAX_EXTENTS);

	if (rc != 0) {
		return rc;
	}
	if (counting.count > SODE_MAX_EXTENTS) {
		return sode_fail(-E2BIG,
				 "it has more than the device's limit of %u extents: copy it",
				 SODE_MAX_EXTENTS);
	}
	map = sode_extent_map_alloc(counting.count);
	if (map == NULL) {
		return sode_fail_nomem();
	}
	map->size = size;
	walk.extents = map->extents;
	walk.room = map->count;
	rc = run(&walk, fd, 0, walk.room);
	if (rc != 0 || walk.count != map->count) {
		sode_extent_map_put(map);
		return rc ?: sode_fail(-EAGAIN, "it changed while it was being mapped");
	}
	*_map = map;
	return 0;
}

bool
sode_fiemap_agrees(int fd, uint64_t base, const struct sode_extent_map *map)
{
	struct sode_extent extents[SODE_FIEMAP_MAX_COMPARED];
	struct walk walk = {
		.base = base, .size = map->size, .extents = extents, .room = SPDK_COUNTOF(extents)};

	return map->count <= walk.room && run(&walk, fd, 0, map->count) == 0 &&
	       walk.count == map->count &&
	       memcmp(extents, map->extents, map->count * sizeof(extents[0])) == 0;
}
