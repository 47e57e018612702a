/* SPDX-License-Identifier: BSD-3-Clause */

/* Blobstore's metadata pages, as stored. docs/volume.md has the format. */

#ifndef SODE_VOLUME_PAGE_H
#define SODE_VOLUME_PAGE_H

#include "volume/layout.h"
#include "volume/record.h"

#define SODE_NO_PAGE UINT32_MAX
/* A blob's id is this plus the number of its first page. */
#define SODE_FIRST_BLOB_ID (UINT64_C(1) << 32)

struct sode_page {
	spdk_blob_id id;
	/* Its place among the blob's pages. */
	uint32_t sequence;
	uint32_t reserved;
	uint8_t descriptors[4072];
	uint32_t next;
	uint32_t crc;
};

/* An extent, in clusters. */
struct __attribute__((packed)) sode_run {
	uint32_t first;
	uint32_t count;
};

/* It points into the page. */
struct sode_page_contents {
	struct sode_attributes attributes;
	struct sode_run *runs;
	uint32_t run_count;
};

/* Returns whether the page holds only what a volume's blob may, and all of it within bounds. */
bool sode_page_parse(struct sode_page *page, struct sode_page_contents *contents);

/* Adds clusters to the end of a page that has runs. Returns whether there was room. */
bool sode_page_add_run(struct sode_page *page, struct sode_page_contents *contents,
		       struct sode_run run);

static inline uint64_t
sode_page_address(const struct sode_layout *layout, uint32_t number)
{
	return layout->store_address + layout->md_offset + (uint64_t)number * SODE_PAGE_SIZE;
}

#endif
