/* SPDX-License-Identifier: BSD-3-Clause */

#include "volume/layout.h"

#include "spdk/assert.h"
#include "spdk/crc32.h"
#include "spdk/util.h"
#include "spdk/uuid.h"

#include "util/error.h"

#define MAGIC "SODE-VOL"
#define FORMAT_VERSION 1
#define SUPER_MAGIC "SPDKBLOB"
#define SUPER_VERSION 3
#define SEAL_ADDRESS 8192U
#define CRC_OFFSET (SODE_PAGE_SIZE - sizeof(uint32_t))

#define MIN_STORE_ADDRESS (64U << 10)
#define DEFAULT_CLUSTER_SIZE (1U << 20)
#define MAX_CLUSTER_SIZE (64U << 20)
/* Blobstore's bitmaps live in SPDK's heap, and take about a byte for each cluster. */
#define MAX_CLUSTERS (1U << 25)
/* The super block and the three bitmaps come first. Those of the largest volume take 20 MiB. */
#define MIN_MD_START 4
#define MAX_MD_START 8192

SPDK_STATIC_ASSERT(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

struct header {
	char magic[8];
	uint32_t version;
	uint32_t cluster_size;
	/* Features that a release must know to mount, must know to write, and may ignore. */
	uint64_t mount_features;
	uint64_t write_features;
	uint64_t optional_features;
	struct spdk_uuid uuid;
	uint64_t store_address;
	uint64_t store_size;
	uint32_t md_pages;
};
SPDK_STATIC_ASSERT(offsetof(struct header, md_pages) == 72, "the header is a stored format");

struct seal {
	uint64_t blobs;
	uint32_t bitmaps_crc;
};

struct __attribute__((packed)) bitmap_header {
	uint8_t type;
	uint32_t bits;
};

/* In pages. */
struct __attribute__((packed)) region {
	uint32_t start;
	uint32_t len;
};

/* The start of blobstore's super block, as stored. No call of blobstore reports these. */
struct __attribute__((packed)) super {
	char signature[8];
	uint32_t version;
	uint32_t length;
	uint32_t clean;
	uint64_t super_blob;
	uint32_t cluster_size;
	struct region page_bitmap;
	struct region cluster_bitmap;
	uint32_t md_start;
	uint32_t md_pages;
	char type[16];
	struct region blob_bitmap;
	uint64_t size;
	uint32_t block_size;
	uint32_t page_size;
};

union page {
	struct header header;
	struct seal seal;
	struct super super;
	uint8_t bytes[SODE_PAGE_SIZE];
};

static uint32_t
page_crc(const void *page)
{
	return ~spdk_crc32c_update(page, CRC_OFFSET, ~0U);
}

bool
sode_page_is_intact(const void *page)
{
	uint32_t crc = page_crc(page);

	return memcmp((const uint8_t *)page + CRC_OFFSET, &crc, sizeof(crc)) == 0;
}

bool
sode_is_blank(const void *bytes, size_t len)
{
	const uint8_t *first = bytes;

	return *first == 0 && memcmp(first, first + 1, len - 1) == 0;
}

int
sode_page_write(struct sode_disk *disk, void *page, uint64_t address)
{
	uint32_t crc = page_crc(page);
	int rc;

	memcpy((uint8_t *)page + CRC_OFFSET, &crc, sizeof(crc));
	rc = disk->write(disk, page, SODE_PAGE_SIZE, address);
	return rc != 0 ? rc : disk->flush(disk);
}

static bool
is_cluster_size(uint32_t size)
{
	return spdk_u32_is_pow2(size) && size >= SODE_PAGE_SIZE && size <= MAX_CLUSTER_SIZE;
}

/*
 * A page for each cluster that is left over, so that one-cluster files fill the volume. The spare
 * ones, up to 1/64 of the disk, serve empty files, long extent lists and a volume that grows.
 */
static uint64_t
plan_md_pages(uint64_t clusters, uint64_t cluster_pages)
{
	uint64_t pages = clusters * cluster_pages;
	uint64_t spare = 64 + spdk_min(pages / 64, spdk_max(clusters, 16384U));

	return spdk_divide_round_up(pages, cluster_pages + 1) + spare;
}

int
sode_layout_plan(const struct sode_disk *disk, uint32_t cluster_size, struct sode_layout *layout)
{
	uint64_t address, clusters, cluster_pages, md_pages, bitmap_pages;

	if (cluster_size == 0) {
		cluster_size = DEFAULT_CLUSTER_SIZE;
	}
	if (!is_cluster_size(cluster_size)) {
		return sode_fail(-EINVAL,
				 "the cluster size, %u, is not a power of two from 4 KiB to 64 MiB",
				 cluster_size);
	}
	address = spdk_max(MIN_STORE_ADDRESS, spdk_min(cluster_size, DEFAULT_CLUSTER_SIZE));
	clusters = (disk->capacity - spdk_min(address, disk->capacity)) / cluster_size;
	if (clusters > MAX_CLUSTERS) {
		return sode_fail(-EINVAL,
				 "the namespace holds more than %u clusters of %u bytes: choose a "
				 "larger cluster size",
				 MAX_CLUSTERS, cluster_size);
	}
	cluster_pages = cluster_size / SODE_PAGE_SIZE;
	md_pages = plan_md_pages(clusters, cluster_pages);
	bitmap_pages = 3 * (spdk_max(md_pages, clusters) / 8 / SODE_PAGE_SIZE + 2);
	if (spdk_divide_round_up(1 + bitmap_pages + md_pages, cluster_pages) >= clusters) {
		return sode_fail(-ENOSPC,
				 "the namespace, of %" PRIu64 " bytes, is too small for a volume "
				 "with clusters of %u bytes",
				 disk->capacity, cluster_size);
	}
	*layout = (struct sode_layout){
		.store_address = address,
		.store_size = clusters * cluster_size,
		.cluster_size = cluster_size,
		.md_pages = md_pages,
	};
	return 0;
}

static int
check_header(const struct header *header, uint64_t capacity)
{
	if (memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0) {
		return sode_fail(-EMEDIUMTYPE, "the namespace holds no volume: format it first");
	}
	if (!sode_page_is_intact(header)) {
		return sode_fail_damaged("its header fails its checksum");
	}
	if (header->version > FORMAT_VERSION || header->mount_features != 0) {
		return sode_fail(-EPROTONOSUPPORT,
				 "the volume needs a later release of SODE: it has format version "
				 "%u and features %#" PRIx64,
				 header->version, header->mount_features);
	}
	if (header->version == 0 || !is_cluster_size(header->cluster_size) ||
	    header->store_address < MIN_STORE_ADDRESS ||
	    header->store_address % SODE_PAGE_SIZE != 0 ||
	    header->store_size < header->cluster_size ||
	    header->store_size / header->cluster_size > MAX_CLUSTERS) {
		return sode_fail_damaged("its header describes an impossible layout");
	}
	if (header->store_address > capacity ||
	    header->store_size > capacity - header->store_address) {
		return sode_fail_damaged("it is larger than the namespace, of %" PRIu64 " bytes",
					 capacity);
	}
	return 0;
}

uint64_t
sode_layout_md_clusters(const struct sode_layout *layout)
{
	return spdk_divide_round_up(layout->md_offset + (uint64_t)layout->md_pages * SODE_PAGE_SIZE,
				    layout->cluster_size);
}

static uint64_t
bitmap_room(uint64_t pages)
{
	return pages > 0 ? (pages * SODE_PAGE_SIZE - sizeof(struct bitmap_header)) * 8 : 0;
}

/* Returns whether they lie in order before the metadata pages, each with room for its bits. */
static bool
place_bitmaps(const struct super *super, struct sode_layout *layout)
{
	const struct region regions[] = {super->page_bitmap, super->cluster_bitmap,
					 super->blob_bitmap};
	uint64_t end = 1;

	for (int i = 0; i < SODE_BITMAPS; i++) {
		uint32_t bits = i == SODE_BITMAP_CLUSTERS ? super->size / super->cluster_size
							  : super->md_pages;

		if (regions[i].start < end || bitmap_room(regions[i].len) < bits) {
			return false;
		}
		end = (uint64_t)regions[i].start + regions[i].len;
		layout->bitmaps[i].offset = (size_t)(regions[i].start - 1) * SODE_PAGE_SIZE +
					    sizeof(struct bitmap_header);
		layout->bitmaps[i].bits = bits;
	}
	/* The bitmap of clusters can grow up to that of blobs. */
	layout->most_clusters = spdk_min(
		bitmap_room(super->blob_bitmap.start - super->cluster_bitmap.start), MAX_CLUSTERS);
	return end <= super->md_start;
}

static bool
super_fits(const struct super *super, const struct sode_layout *layout)
{
	static const char type[sizeof(super->type)] = SODE_STORE_TYPE;

	return memcmp(super->signature, SUPER_MAGIC, sizeof(super->signature)) == 0 &&
	       memcmp(super->type, type, sizeof(type)) == 0 && super->version == SUPER_VERSION &&
	       super->block_size == SODE_PAGE_SIZE && super->page_size == SODE_PAGE_SIZE &&
	       super->cluster_size == layout->cluster_size && super->md_pages == layout->md_pages &&
	       super->md_pages > 0 && super->md_start >= MIN_MD_START &&
	       super->md_start <= MAX_MD_START && super->size <= layout->store_size &&
	       super->size % super->cluster_size == 0 &&
	       (uint64_t)super->md_start + super->md_pages <= super->size / SODE_PAGE_SIZE;
}

static int
read_super(struct sode_disk *disk, struct sode_layout *layout)
{
	union page page;
	const struct super *super = &page.super;
	int rc = disk->read(disk, &page, sizeof(page), layout->store_address);

	if (rc != 0) {
		return rc;
	}
	if (!sode_page_is_intact(&page)) {
		return sode_fail_damaged("blobstore's super block fails its checksum");
	}
	if (!super_fits(super, layout) || !place_bitmaps(super, layout)) {
		return sode_fail_damaged("blobstore's super block disagrees with its header");
	}
	layout->md_offset = (uint64_t)super->md_start * SODE_PAGE_SIZE;
	layout->clean = super->clean != 0;
	return 0;
}

int
sode_layout_read(struct sode_disk *disk, struct sode_layout *layout)
{
	union page page = {.bytes = {0}};
	int rc = disk->capacity < sizeof(page) ? 0 : disk->read(disk, &page, sizeof(page), 0);

	if (rc == 0) {
		rc = check_header(&page.header, disk->capacity);
	}
	if (rc != 0) {
		return rc;
	}
	*layout = (struct sode_layout){
		.version = page.header.version,
		.store_address = page.header.store_address,
		.store_size = page.header.store_size,
		.cluster_size = page.header.cluster_size,
		.md_pages = page.header.md_pages,
		.read_only = page.header.write_features != 0,
	};
	return read_super(disk, layout);
}

int
sode_layout_publish(struct sode_disk *disk, struct sode_layout *layout)
{
	union page page = {.bytes = {0}};
	int rc = read_super(disk, layout);

	if (rc == 0) {
		rc = sode_layout_seal(disk, layout, 0);
	}
	if (rc != 0) {
		return rc;
	}
	memcpy(page.header.magic, MAGIC, sizeof(page.header.magic));
	page.header.version = FORMAT_VERSION;
	page.header.cluster_size = layout->cluster_size;
	spdk_uuid_generate(&page.header.uuid);
	page.header.store_address = layout->store_address;
	page.header.store_size = layout->store_size;
	page.header.md_pages = layout->md_pages;
	return sode_page_write(disk, &page, 0);
}

int
sode_layout_resize(struct sode_disk *disk, const struct sode_layout *layout)
{
	union page page;
	int rc = disk->read(disk, &page, sizeof(page), 0);

	if (rc != 0 || (rc = check_header(&page.header, disk->capacity)) != 0) {
		return rc;
	}
	page.header.store_size = layout->store_size;
	return sode_page_write(disk, &page, 0);
}

/* On success the caller frees `*bitmaps`. */
static int
read_bitmaps(struct sode_disk *disk, const struct sode_layout *layout, uint8_t **bitmaps,
	     uint32_t *crc)
{
	uint64_t len = layout->md_offset - SODE_PAGE_SIZE;
	uint8_t *bytes = malloc(len);
	int rc;

	if (bytes == NULL) {
		return sode_fail_nomem();
	}
	rc = disk->read(disk, bytes, len, layout->store_address + SODE_PAGE_SIZE);
	if (rc != 0) {
		free(bytes);
		return rc;
	}
	*crc = ~spdk_crc32c_update(bytes, len, ~0U);
	*bitmaps = bytes;
	return 0;
}

int
sode_layout_seal(struct sode_disk *disk, const struct sode_layout *layout, uint64_t blobs)
{
	union page page = {.bytes = {0}};
	uint8_t *bitmaps = NULL;
	int rc = read_bitmaps(disk, layout, &bitmaps, &page.seal.bitmaps_crc);

	free(bitmaps);
	page.seal.blobs = blobs;
	return rc != 0 ? rc : sode_page_write(disk, &page, SEAL_ADDRESS);
}

static bool
have_their_headers(const struct sode_layout *layout, const uint8_t *bitmaps)
{
	for (int i = 0; i < SODE_BITMAPS; i++) {
		const struct bitmap_header *header =
			(const struct bitmap_header *)(bitmaps + layout->bitmaps[i].offset) - 1;

		if (header->type != i || header->bits != layout->bitmaps[i].bits) {
			return false;
		}
	}
	return true;
}

int
sode_layout_check_seal(struct sode_disk *disk, const struct sode_layout *layout, uint8_t **bitmaps,
		       uint64_t *blobs)
{
	union page page;
	uint32_t crc = 0;
	int rc;

	*bitmaps = NULL;
	if (!layout->clean) {
		return 0;
	}
	rc = disk->read(disk, &page, sizeof(page), SEAL_ADDRESS);
	if (rc != 0 || !sode_page_is_intact(&page)) {
		return rc;
	}
	rc = read_bitmaps(disk, layout, bitmaps, &crc);
	if (rc == 0 && (crc != page.seal.bitmaps_crc || !have_their_headers(layout, *bitmaps))) {
		free(*bitmaps);
		*bitmaps = NULL;
	}
	*blobs = page.seal.blobs;
	return rc;
}
