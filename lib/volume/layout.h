/* SPDX-License-Identifier: BSD-3-Clause */

/* The pages that say what a volume is and where its parts lie. docs/volume.md has the format. */

#ifndef SODE_VOLUME_LAYOUT_H
#define SODE_VOLUME_LAYOUT_H

#include "volume/volume.h"

/* The unit of all metadata, which the disk must write atomically. */
#define SODE_PAGE_SIZE 4096U

#define sode_fail_damaged(format, ...)                                                             \
	sode_fail(-EUCLEAN, "the volume is damaged: " format, ##__VA_ARGS__)

#define SODE_STORE_TYPE "sode"

/* Blobstore's bitmaps, in the order that they are stored. The values are their stored types. */
enum sode_bitmap {
	SODE_BITMAP_PAGES,
	SODE_BITMAP_CLUSTERS,
	SODE_BITMAP_BLOBS,
	SODE_BITMAPS,
};

struct sode_layout {
	uint32_t version;
	/* Blobstore's part of the disk, in bytes. */
	uint64_t store_address;
	uint64_t store_size;
	uint32_t cluster_size;
	uint32_t md_pages;
	/* The volume has a feature that this release can read but not keep up. */
	bool read_only;

	/* From blobstore's super block: where its metadata pages start, in bytes from the block. */
	uint64_t md_offset;
	/* How many clusters its bitmap has room for. */
	uint64_t most_clusters;
	bool clean;
	/* As at the mount. An offset is that of the first bit, in bytes from the first bitmap. */
	struct {
		uint32_t offset;
		uint32_t bits;
	} bitmaps[SODE_BITMAPS];
};

/* The first clusters, which the super block, the bitmaps and the metadata pages take. */
uint64_t sode_layout_md_clusters(const struct sode_layout *layout);

/* Durably writes a page, having given it its checksum. */
int sode_page_write(struct sode_disk *disk, void *page, uint64_t address);

/* Whether a page ends in its own checksum, as ours and blobstore's both do. */
bool sode_page_is_intact(const void *page);

/* Whether all bytes, of at least one, are zero. SPDK's own call compares them one at a time. */
bool sode_is_blank(const void *bytes, size_t len);

/* Lays out a new volume. A `cluster_size` of 0 selects the default. */
int sode_layout_plan(const struct sode_disk *disk, uint32_t cluster_size,
		     struct sode_layout *layout);

/* Reads and checks the header and the super block. */
int sode_layout_read(struct sode_disk *disk, struct sode_layout *layout);

/* Durably makes the disk a volume, once blobstore is initialised and unloaded. */
int sode_layout_publish(struct sode_disk *disk, struct sode_layout *layout);

/* Durably stores a larger `store_size`. */
int sode_layout_resize(struct sode_disk *disk, const struct sode_layout *layout);

/*
 * Blobstore trusts its allocation bitmaps, which have no checksum. The seal, written after each
 * unload, supplies one, and the number of blobs that the next load must find.
 */
int sode_layout_seal(struct sode_disk *disk, const struct sode_layout *layout, uint64_t blobs);

/*
 * If the bitmaps can be trusted, this sets `*blobs`, and `*bitmaps` to a copy of their pages for
 * the caller to free. If they must be rebuilt, or on failure, `*bitmaps` is NULL.
 */
int sode_layout_check_seal(struct sode_disk *disk, const struct sode_layout *layout,
			   uint8_t **bitmaps, uint64_t *blobs);

#endif
