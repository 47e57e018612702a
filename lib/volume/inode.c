/* SPDX-License-Identifier: BSD-3-Clause */

/* An inode's life, its clusters, and the storing of its size. */

#include "spdk/util.h"

#include "volume/fs.h"

static void
free_inode(struct sode_inode *inode)
{
	sode_inode_map_fini(inode);
	pthread_mutex_destroy(&inode->write_lock);
	free(inode->ends);
	free(inode);
}

static void
evict(struct sode_inode *inode)
{
	inode->entry->size = inode->stored_size;
	inode->entry->inode = NULL;
	sode_store_close(inode->fs->store, inode->blob);
	free_inode(inode);
}

static int
load_inode(struct sode_fs *fs, struct sode_entry *entry)
{
	struct sode_inode *inode = calloc(1, sizeof(*inode) + fs->disk->block_size);
	int rc;

	if (inode == NULL) {
		return sode_fail_nomem();
	}
	rc = sode_store_open(fs->store, entry->id, &inode->blob);
	if (rc != 0) {
		free(inode);
		return rc;
	}
	inode->fs = fs;
	inode->entry = entry;
	inode->size = entry->size;
	inode->stored_size = entry->size;
	inode->tail_offset = SODE_NO_TAIL;
	pthread_mutex_init(&inode->write_lock, NULL);
	entry->inode = inode;

	rc = sode_inode_map_init(inode);
	if (rc == 0 && inode->allocation->size < entry->size) {
		rc = sode_fail_damaged("%s has lost clusters since the mount",
				       entry->name ?: "a linked file");
	}
	if (rc != 0) {
		evict(inode);
	}
	return rc;
}

static void
unpark(struct sode_inode *inode)
{
	TAILQ_REMOVE(&inode->fs->parked, inode, parked_link);
	inode->fs->parked_count--;
}

int
sode_inode_get(struct sode_fs *fs, struct sode_entry *entry, struct sode_inode **inode)
{
	if (entry->inode == NULL) {
		int rc = load_inode(fs, entry);

		if (rc != 0) {
			return rc;
		}
	} else if (entry->inode->refs == 0) {
		unpark(entry->inode);
	}
	if (entry->inode->refs++ == 0) {
		fs->open_count++;
	}
	*inode = entry->inode;
	return 0;
}

int
sode_inode_put(struct sode_inode *inode)
{
	struct sode_fs *fs = inode->fs;
	int rc = 0;

	if (--inode->refs > 0) {
		return 0;
	}
	fs->open_count--;
	if (inode->entry == NULL) {
		sode_inode_map_cut(inode, 0);
		rc = sode_store_delete(fs->store, inode->blob);
		free_inode(inode);
	} else if (inode->size > inode->stored_size) {
		/* Storing the size would take a flush, which closing must not wait for. */
		TAILQ_INSERT_TAIL(&fs->parked, inode, parked_link);
		fs->parked_count++;
	} else {
		evict(inode);
	}
	return rc;
}

void
sode_inode_close(struct sode_inode *inode)
{
	struct sode_fs *fs = inode->fs;

	sode_fs_lock(fs, &fs->lock);
	/* A failure stops the store, so the next call reports it. */
	sode_inode_put(inode);
	pthread_mutex_unlock(&fs->lock);
}

struct sode_record
sode_inode_record(const struct sode_inode *inode, uint64_t size)
{
	struct sode_record record = {
		.size = size,
		.clusters = inode->allocation->size / inode->fs->cluster_size,
	};

	if (inode->entry != NULL) {
		record.name = inode->entry->name;
		record.generation = inode->entry->generation;
	}
	return record;
}

int
sode_inode_commit(struct sode_inode *inode, uint64_t size)
{
	struct sode_record record = sode_inode_record(inode, size);
	int rc = sode_store_commit(inode->fs->store, inode->blob, &record);

	free(inode->ends);
	inode->ends = NULL;
	if (rc == 0) {
		inode->stored_size = size;
	}
	return rc;
}

int
sode_inode_reserve(struct sode_inode *inode, uint64_t size)
{
	struct sode_fs *fs = inode->fs;
	int rc = sode_store_grow(fs->store, inode->blob,
				 spdk_divide_round_up(size, fs->cluster_size));

	return rc != 0 ? rc : sode_inode_map_learn(inode);
}

int
sode_inode_cut(struct sode_inode *inode, uint64_t size)
{
	uint64_t held = spdk_blob_get_num_clusters(inode->blob) * inode->fs->cluster_size;
	uint64_t stored_size = inode->stored_size;

	sode_inode_map_cut(inode, size);
	if (size >= stored_size && inode->allocation->size == held) {
		return 0;
	}
	return sode_inode_commit(inode, spdk_min(size, stored_size));
}

int
sode_inode_sync(struct sode_inode *inode)
{
	struct sode_fs *fs = inode->fs;
	/* In this order, so that a truncation after the size is read always shows. */
	uint64_t valid_from = inode->source.valid_from;
	uint64_t size = inode->size;
	int rc;

	if (fs->read_only) {
		return 0;
	}
	/* No lock is held, so that writes go on meanwhile. */
	rc = sode_store_flush(fs->store);
	if (rc != 0 || size <= inode->stored_size) {
		return rc;
	}
	sode_fs_lock(fs, &fs->lock);
	if (inode->source.valid_from != valid_from) {
		/* The bytes below `size` may be newer than that flush. */
		size = inode->size;
		rc = sode_store_flush(fs->store);
	}
	if (rc == 0 && size > inode->stored_size) {
		rc = sode_inode_raise_size(inode, size);
	}
	pthread_mutex_unlock(&fs->lock);
	return rc;
}

int
sode_fs_write_back(struct sode_fs *fs)
{
	struct sode_inode *inode, *next;
	int rc = sode_store_flush(fs->store);

	TAILQ_FOREACH_SAFE(inode, &fs->parked, parked_link, next) {
		if (rc == 0) {
			rc = sode_inode_commit(inode, inode->size);
		}
		unpark(inode);
		evict(inode);
	}
	return rc;
}
