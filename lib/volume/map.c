/* SPDX-License-Identifier: BSD-3-Clause */

/* An inode's size and extents, and the snapshots that readers take of them. */

#include "spdk/util.h"

#include "volume/fs.h"

/* Clusters located in one message, so that a long file does not hold blobstore's thread. */
#define LOCATE_BATCH 512

/* How many of the map's extents start before `size`. */
static uint32_t
count_extents(const struct sode_extent_map *map, uint64_t size)
{
	uint32_t count = map->count;

	while (count > 0 && map->extents[count - 1].offset >= size) {
		count--;
	}
	return count;
}

static struct sode_extent_map *
copy_map(const struct sode_extent_map *map, uint32_t count, uint32_t room)
{
	struct sode_extent_map *copy = sode_extent_map_alloc(room);

	if (copy != NULL) {
		copy->count = count;
		copy->size = map->size;
		memcpy(copy->extents, map->extents, count * sizeof(map->extents[0]));
	}
	return copy;
}

/* A file that has only grown, and whose old snapshot no reader has, copies only its new extents. */
static struct sode_extent_map *
renew_snapshot(struct sode_inode *inode, struct sode_extent_map *old)
{
	uint32_t count = count_extents(inode->allocation, inode->size);
	struct sode_extent_map *map = NULL;

	if (old != NULL && old->refs == 1 && sode_map_source_holds(&inode->source, old)) {
		map = realloc(old,
			      sizeof(*map) + spdk_align32pow2(count) * sizeof(map->extents[0]));
	}
	if (map == NULL) {
		sode_extent_map_put(old);
		return copy_map(inode->allocation, count, count);
	}
	memcpy(map->extents + map->count, inode->allocation->extents + map->count,
	       (count - map->count) * sizeof(map->extents[0]));
	map->count = count;
	return map;
}

static struct sode_extent_map *
take_snapshot(struct sode_map_source *source)
{
	struct sode_inode *inode = SPDK_CONTAINEROF(source, struct sode_inode, source);
	struct sode_extent_map *map;

	pthread_mutex_lock(&inode->map_lock);
	map = inode->snapshot;
	if (map == NULL || map->version != source->version) {
		map = inode->snapshot = renew_snapshot(inode, map);
		if (map != NULL) {
			map->size = inode->size;
			map->version = source->version;
		}
	}
	if (map != NULL) {
		sode_extent_map_get(map);
	}
	pthread_mutex_unlock(&inode->map_lock);
	return map;
}

static int
append_cluster(struct sode_inode *inode, uint64_t address)
{
	struct sode_extent_map *map = inode->allocation;
	const struct sode_extent *last = map->count > 0 ? &map->extents[map->count - 1] : NULL;

	if (last == NULL || last->address + (map->size - last->offset) != address) {
		if (map->count == inode->allocation_room) {
			map = copy_map(map, map->count, 2 * map->count);
			if (map == NULL) {
				return sode_fail_nomem();
			}
			sode_extent_map_put(inode->allocation);
			inode->allocation = map;
			inode->allocation_room = 2 * map->count;
		}
		map->extents[map->count++] = (struct sode_extent){map->size, address};
	}
	map->size += inode->fs->cluster_size;
	return 0;
}

int
sode_inode_map_learn(struct sode_inode *inode)
{
	uint64_t known = inode->allocation->size / inode->fs->cluster_size;
	uint64_t total = spdk_blob_get_num_clusters(inode->blob);
	uint64_t addresses[LOCATE_BATCH];
	int rc = 0;

	for (; known < total && rc == 0; known += LOCATE_BATCH) {
		uint64_t count = spdk_min(total - known, LOCATE_BATCH);

		rc = sode_store_locate(inode->fs->store, inode->blob, known, count, addresses);
		pthread_mutex_lock(&inode->map_lock);
		for (uint64_t i = 0; i < count && rc == 0; i++) {
			rc = append_cluster(inode, addresses[i]);
		}
		pthread_mutex_unlock(&inode->map_lock);
	}
	return rc;
}

void
sode_inode_map_cut(struct sode_inode *inode, uint64_t size)
{
	struct sode_extent_map *map = inode->allocation;

	pthread_mutex_lock(&inode->map_lock);
	if (size < inode->size) {
		inode->size = size;
		sode_map_source_invalidate(&inode->source);
	}
	map->size = SPDK_ALIGN_CEIL(size, (uint64_t)inode->fs->cluster_size);
	map->count = count_extents(map, size);
	pthread_mutex_unlock(&inode->map_lock);
}

void
sode_inode_map_extend(struct sode_inode *inode, uint64_t size)
{
	pthread_mutex_lock(&inode->map_lock);
	inode->size = size;
	sode_map_source_extend(&inode->source);
	pthread_mutex_unlock(&inode->map_lock);
}

int
sode_inode_map_init(struct sode_inode *inode)
{
	pthread_mutex_init(&inode->map_lock, NULL);
	inode->source.snapshot = take_snapshot;
	sode_map_source_invalidate(&inode->source);
	inode->allocation_room = 1;
	inode->allocation = sode_extent_map_alloc(inode->allocation_room);
	if (inode->allocation == NULL) {
		return sode_fail_nomem();
	}
	inode->allocation->count = 0;
	return sode_inode_map_learn(inode);
}

void
sode_inode_map_fini(struct sode_inode *inode)
{
	sode_extent_map_put(inode->snapshot);
	sode_extent_map_put(inode->allocation);
	pthread_mutex_destroy(&inode->map_lock);
}

struct sode_map_source *
sode_inode_map_source(struct sode_inode *inode)
{
	return &inode->source;
}

uint64_t
sode_inode_size(struct sode_inode *inode)
{
	return inode->size;
}
