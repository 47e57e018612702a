/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Writing and truncating. Data goes straight to the disk, in whole blocks. A cluster arrives
 * holding some other file's old bytes, so the size only ever rises over what was written here.
 */

#include "spdk/util.h"

#include "volume/fs.h"

#define MAX_FILE_SIZE ((uint64_t)INT64_MAX)
/* An unaligned write that spans no more than this takes one command. */
#define STAGE_SIZE (16U << 10)

/* Writes whole blocks. Here and below, a NULL `buf` stands for zeros. */
static int
write_blocks(struct sode_inode *inode, const uint8_t *buf, uint64_t len, uint64_t offset)
{
	struct sode_disk *disk = inode->fs->disk;
	uint64_t done, part;
	int rc = 0;

	if (inode->tail_offset >= offset && inode->tail_offset < offset + len) {
		inode->tail_offset = SODE_NO_TAIL;
	}
	for (done = 0; done < len && rc == 0; done += part) {
		uint64_t address;

		part = len - done;
		address = sode_extent_map_lookup(inode->allocation, offset + done, &part);
		rc = buf == NULL ? disk->zero(disk, part, address)
				 : disk->write(disk, buf + done, part, address);
	}
	return rc;
}

/* Gets the block at `offset`, with zeros in place of whatever lies past `size`. */
static int
read_block(struct sode_inode *inode, uint8_t *block, uint64_t offset, uint64_t size)
{
	struct sode_disk *disk = inode->fs->disk;
	uint64_t len = disk->block_size;
	uint64_t kept = offset < size ? spdk_min(size - offset, len) : 0;
	int rc = 0;

	if (kept > 0 && offset == inode->tail_offset) {
		memcpy(block, inode->tail, kept);
	} else if (kept > 0) {
		uint64_t address = sode_extent_map_lookup(inode->allocation, offset, &len);

		rc = disk->read(disk, block, len, address);
	}
	memset(block + kept, 0, len - kept);
	return rc;
}

/* Writes bytes whose blocks fit the stage, keeping their neighbours below `size`. */
static int
write_staged(struct sode_inode *inode, const uint8_t *buf, uint64_t len, uint64_t offset,
	     uint64_t size)
{
	uint64_t block_size = inode->fs->disk->block_size;
	uint64_t first = SPDK_ALIGN_FLOOR(offset, block_size);
	uint64_t last = SPDK_ALIGN_FLOOR(offset + len - 1, block_size);
	bool has_head = offset > first;
	uint8_t stage[STAGE_SIZE];
	int rc = has_head ? read_block(inode, stage, first, size) : 0;

	if (rc == 0 && offset + len < last + block_size && (last > first || !has_head)) {
		rc = read_block(inode, stage + (last - first), last, size);
	}
	if (rc != 0) {
		return rc;
	}
	if (buf == NULL) {
		memset(stage + (offset - first), 0, len);
	} else {
		memcpy(stage + (offset - first), buf, len);
	}
	rc = write_blocks(inode, stage, last + block_size - first, first);
	if (rc == 0) {
		memcpy(inode->tail, stage + (last - first), block_size);
		inode->tail_offset = last;
	}
	return rc;
}

int
sode_inode_write_bytes(struct sode_inode *inode, const uint8_t *buf, uint64_t len, uint64_t offset,
		       uint64_t size)
{
	uint64_t block_size = inode->fs->disk->block_size;
	uint64_t done, part;
	int rc = 0;

	for (done = 0; done < len && rc == 0; done += part) {
		const uint8_t *from = buf == NULL ? NULL : buf + done;
		uint64_t head = (offset + done) % block_size, left = len - done;

		if (head == 0 && (left % block_size == 0 || left > STAGE_SIZE)) {
			part = SPDK_ALIGN_FLOOR(left, block_size);
			rc = write_blocks(inode, from, part, offset + done);
		} else {
			part = spdk_min(left, STAGE_SIZE - head);
			rc = write_staged(inode, from, part, offset + done, size);
		}
	}
	return rc;
}

int
sode_inode_make_room(struct sode_inode *inode, uint64_t end)
{
	struct sode_fs *fs = inode->fs;
	int rc;

	if (end <= inode->allocation->size) {
		return 0;
	}
	sode_fs_lock(fs, &fs->lock);
	rc = sode_inode_reserve(inode, end);
	if (rc != 0) {
		/* Before unlocking: a commit assumes that the map has every cluster. */
		sode_inode_cut(inode, inode->size);
	}
	pthread_mutex_unlock(&fs->lock);
	return rc;
}

/* Writes, zeroing any gap before `offset`. On failure the size and clusters are as they were. */
static int
write_locked(struct sode_inode *inode, const void *buf, uint64_t len, uint64_t offset)
{
	struct sode_fs *fs = inode->fs;
	uint64_t size = inode->size, end = offset + len;
	bool grows = end > inode->allocation->size;
	int rc = sode_inode_make_room(inode, end);

	if (rc != 0) {
		return rc;
	}
	if (offset > size) {
		rc = sode_inode_write_bytes(inode, NULL, offset - size, size, size);
	}
	if (rc == 0) {
		rc = sode_inode_write_bytes(inode, buf, len, offset, spdk_max(size, offset));
	}
	if (rc == 0 && end > size) {
		sode_inode_map_extend(inode, end);
	} else if (rc != 0 && grows) {
		sode_fs_lock(fs, &fs->lock);
		sode_inode_cut(inode, size);
		pthread_mutex_unlock(&fs->lock);
	}
	return rc;
}

int
sode_inode_check_change(struct sode_inode *inode, uint64_t len, uint64_t offset)
{
	int rc = sode_fs_check_writable(inode->fs);

	if (rc == 0 && (offset > MAX_FILE_SIZE || len > MAX_FILE_SIZE - offset)) {
		return sode_fail(-EFBIG, "the file would be larger than %" PRIu64 " bytes",
				 MAX_FILE_SIZE);
	}
	return rc;
}

int
sode_inode_write(struct sode_inode *inode, const void *buf, uint64_t len, uint64_t offset)
{
	int rc = sode_inode_check_change(inode, len, offset);

	if (rc != 0 || len == 0) {
		return rc;
	}
	if (buf == NULL) {
		return sode_fail(-EINVAL, "the buffer to write is NULL");
	}
	sode_fs_lock(inode->fs, &inode->write_lock);
	rc = write_locked(inode, buf, len, offset);
	pthread_mutex_unlock(&inode->write_lock);
	return rc;
}

int
sode_inode_truncate(struct sode_inode *inode, uint64_t size)
{
	int rc = sode_inode_check_change(inode, 0, size);

	if (rc != 0) {
		return rc;
	}
	sode_fs_lock(inode->fs, &inode->write_lock);
	if (size > inode->size) {
		rc = write_locked(inode, NULL, 0, size);
	} else if (size < inode->size) {
		sode_fs_lock(inode->fs, &inode->fs->lock);
		rc = sode_inode_cut(inode, size);
		pthread_mutex_unlock(&inode->fs->lock);
	}
	pthread_mutex_unlock(&inode->write_lock);
	return rc;
}
