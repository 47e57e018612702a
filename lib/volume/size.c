/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Storing the size of a file that has grown. Blobstore would rewrite its whole list of extents, so
 * that appending and syncing would take quadratic time. For a long file, new extents are instead
 * added to its last metadata page, and then the size is set in its first. A crash between the two
 * leaves clusters that the size does not reach, as it can anyway.
 */

#include "spdk/util.h"

#include "volume/fs.h"
#include "volume/page.h"

/* The extents of a file with fewer clusters take at most three pages. */
#define LONG_FILE_CLUSTERS 1024

/* A blob's first and last pages, as they are on the disk. `last` may point at `first`. */
struct sode_ends {
	struct sode_page first, further, *last;
	uint64_t first_address, last_address;
	void *size;
	struct sode_page_contents contents;
	/* Of all its pages. */
	uint64_t clusters;
};

static bool
read_last(struct sode_disk *disk, struct sode_ends *ends)
{
	if (disk->read(disk, ends->last, SODE_PAGE_SIZE, ends->last_address) != 0 ||
	    !sode_page_is_intact(ends->last) || !sode_page_parse(ends->last, &ends->contents)) {
		return false;
	}
	for (uint32_t i = 0; i < ends->contents.run_count; i++) {
		ends->clusters += ends->contents.runs[i].count;
	}
	return true;
}

/* NULL if they cannot be had. Blobstore then does the job, from what it has in memory. */
static struct sode_ends *
read_ends(struct sode_inode *inode)
{
	const struct sode_layout *layout = sode_store_layout(inode->fs->store);
	spdk_blob_id id = spdk_blob_get_id(inode->blob);
	struct sode_ends *ends = calloc(1, sizeof(*ends));
	uint32_t next = (uint32_t)(id - SODE_FIRST_BLOB_ID);

	if (ends == NULL) {
		return NULL;
	}
	for (uint32_t sequence = 0; next < layout->md_pages; sequence++) {
		ends->last = sequence == 0 ? &ends->first : &ends->further;
		ends->last_address = sode_page_address(layout, next);
		if (!read_last(inode->fs->disk, ends) || ends->last->id != id ||
		    ends->last->sequence != sequence) {
			break;
		}
		if (sequence == 0) {
			ends->first_address = ends->last_address;
			ends->size = ends->contents.attributes.size.iov_base;
		}
		next = ends->last->next;
	}
	if (next == SODE_NO_PAGE && ends->size != NULL && ends->contents.runs != NULL) {
		return ends;
	}
	free(ends);
	return NULL;
}

/* Returns whether the last page had room for all the clusters that the file has gained. */
static bool
add_runs(struct sode_inode *inode, struct sode_ends *ends)
{
	const struct sode_layout *layout = sode_store_layout(inode->fs->store);
	const struct sode_extent_map *map = inode->allocation;

	while (ends->clusters * layout->cluster_size < map->size) {
		uint64_t len = map->size;
		uint64_t address =
			sode_extent_map_lookup(map, ends->clusters * layout->cluster_size, &len);
		struct sode_run run = {(address - layout->store_address) / layout->cluster_size,
				       len / layout->cluster_size};

		if (!sode_page_add_run(ends->last, &ends->contents, run)) {
			return false;
		}
		ends->clusters += run.count;
	}
	return true;
}

int
sode_inode_raise_size(struct sode_inode *inode, uint64_t size)
{
	struct sode_fs *fs = inode->fs;
	struct sode_record record = sode_inode_record(inode, size);
	struct sode_ends *ends;
	uint64_t had;
	int rc;

	/* While the super block is marked clean, a crash would leave its bitmaps trusted. */
	if (inode->ends == NULL && record.clusters >= LONG_FILE_CLUSTERS &&
	    sode_store_is_changed(fs->store)) {
		inode->ends = read_ends(inode);
	}
	ends = inode->ends;
	had = ends != NULL ? ends->clusters : 0;
	if (ends == NULL || !add_runs(inode, ends)) {
		return sode_inode_commit(inode, size);
	}
	rc = sode_store_note(fs->store, inode->blob, &record);
	if (rc == 0 && ends->clusters > had && ends->last != &ends->first) {
		rc = sode_page_write(fs->disk, ends->last, ends->last_address);
	}
	memcpy(ends->size, &size, sizeof(size));
	if (rc != 0 || (rc = sode_page_write(fs->disk, &ends->first, ends->first_address)) != 0) {
		sode_store_stop(fs->store, rc);
		return sode_store_check(fs->store);
	}
	inode->stored_size = size;
	return 0;
}
