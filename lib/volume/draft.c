/* SPDX-License-Identifier: BSD-3-Clause */

#include "volume/draft.h"

#include "spdk/util.h"

#include "volume/fs.h"

/* What a commit copies at a time. */
#define PIECE (1U << 20)

int
sode_draft_open(struct sode_draft *draft, struct sode_inode *inode, uint64_t offset, uint32_t flags)
{
	int rc = sode_inode_check_change(inode, 0, flags & SODE_DRAFT_APPEND ? 0 : offset);
	uint64_t size;

	if (rc != 0) {
		return rc;
	}
	sode_fs_lock(inode->fs, &inode->write_lock);
	size = inode->size;
	offset = flags & SODE_DRAFT_APPEND ? size : offset;
	*draft = (struct sode_draft){
		.inode = inode, .offset = offset, .at = offset, .cleared = size};
	if (offset < size && !(flags & SODE_DRAFT_IN_PLACE)) {
		draft->at = draft->cleared =
			SPDK_ALIGN_CEIL(size, (uint64_t)inode->fs->disk->block_size);
	}
	return 0;
}

int
sode_draft_reserve(struct sode_draft *draft, uint64_t len)
{
	struct sode_inode *inode = draft->inode;
	uint64_t from = draft->at + draft->len;
	int rc;

	if (len == 0) {
		return 0;
	}
	if ((rc = sode_inode_check_change(inode, len, from)) != 0 ||
	    (rc = sode_inode_make_room(inode, from + len)) != 0) {
		return rc;
	}
	if (draft->cleared < draft->at) {
		rc = sode_inode_write_bytes(inode, NULL, draft->at - draft->cleared, draft->cleared,
					    draft->cleared);
		draft->cleared = draft->at;
	}
	return rc;
}

int
sode_draft_put(struct sode_draft *draft, const void *buf, uint64_t len)
{
	uint64_t from = draft->at + draft->len;
	int rc = sode_draft_reserve(draft, len);

	if (rc == 0) {
		rc = sode_inode_write_bytes(draft->inode, buf, len, from,
					    spdk_max(draft->cleared, from));
	}
	draft->len += rc == 0 ? len : 0;
	return rc;
}

int
sode_draft_put_blocks(struct sode_draft *draft, uint64_t len, sode_store_fn store, void *arg)
{
	int rc = sode_draft_reserve(draft, len);

	draft->inode->tail_offset = SODE_NO_TAIL;
	for (uint64_t part; len > 0 && rc == 0; len -= part) {
		uint64_t address;

		part = len;
		address = sode_extent_map_lookup(draft->inode->allocation, draft->at + draft->len,
						 &part);
		rc = store(arg, part, address);
		draft->len += rc == 0 ? part : 0;
	}
	return rc;
}

uint32_t
sode_draft_to_next_block(const struct sode_draft *draft)
{
	return (uint32_t)(-(draft->at + draft->len) % draft->inode->fs->disk->block_size);
}

int
sode_draft_flush(struct sode_draft *draft)
{
	return sode_store_flush(draft->inode->fs->store);
}

/* Towards the file's start, so a piece never lands on one that has yet to be read. */
static int
move_into_place(struct sode_draft *draft)
{
	struct sode_inode *inode = draft->inode;
	struct sode_disk *disk = inode->fs->disk;
	uint8_t *buf = malloc(PIECE);
	int rc = buf != NULL ? 0 : sode_fail_nomem();

	for (uint64_t done = 0, part; done < draft->len && rc == 0; done += part) {
		uint64_t address;

		part = spdk_min(draft->len - done, PIECE);
		address = sode_extent_map_lookup(inode->allocation, draft->at + done, &part);
		rc = disk->read(disk, buf, SPDK_ALIGN_CEIL(part, (uint64_t)disk->block_size),
				address);
		if (rc == 0) {
			rc = sode_inode_write_bytes(inode, buf, part, draft->offset + done,
						    draft->at + draft->len);
		}
	}
	free(buf);
	return rc;
}

/* Gives up the clusters that the file's size does not reach. */
static int
close_draft(struct sode_draft *draft)
{
	struct sode_inode *inode = draft->inode;
	int rc = 0;

	if (inode->allocation->size - inode->size >= inode->fs->cluster_size) {
		sode_fs_lock(inode->fs, &inode->fs->lock);
		rc = sode_inode_cut(inode, inode->size);
		pthread_mutex_unlock(&inode->fs->lock);
	}
	pthread_mutex_unlock(&inode->write_lock);
	return rc;
}

void
sode_draft_abort(struct sode_draft *draft)
{
	char cause[SODE_ERROR_MAX];

	snprintf(cause, sizeof(cause), "%s", sode_last_error());
	close_draft(draft);
	sode_set_error("%s", cause);
}

int
sode_draft_commit(struct sode_draft *draft)
{
	uint64_t end = draft->offset + draft->len;
	int rc = draft->at != draft->offset ? move_into_place(draft) : 0;

	if (rc != 0) {
		sode_draft_abort(draft);
		return rc;
	}
	if (draft->len > 0 && end > draft->inode->size) {
		sode_inode_map_extend(draft->inode, end);
	}
	return close_draft(draft);
}
