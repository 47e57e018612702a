/* SPDX-License-Identifier: BSD-3-Clause */

/* Mounting, which indexes the names and clears up after a crash, and unmounting. */

#include "spdk/util.h"

#include "volume/fs.h"

/* A blob that was deleted or replaced, but that a crash left on the disk. */
struct orphan {
	spdk_blob_id id;
	struct orphan *next;
};

struct scan {
	struct sode_fs *fs;
	struct orphan *orphans;
};

static int
add_orphan(struct scan *scan, spdk_blob_id id)
{
	struct orphan *orphan = malloc(sizeof(*orphan));

	if (orphan == NULL) {
		return -ENOMEM;
	}
	*orphan = (struct orphan){id, scan->orphans};
	scan->orphans = orphan;
	return 0;
}

static int
index_blob(void *arg, spdk_blob_id id, const struct sode_record *record)
{
	struct scan *scan = arg;
	struct sode_fs *fs = scan->fs;
	struct sode_entry *entry = record->name != NULL ? sode_entry_find(fs, record->name) : NULL;
	int rc = 0;

	if (record->name == NULL || (entry != NULL && entry->generation > record->generation)) {
		return add_orphan(scan, id);
	}
	if (entry == NULL) {
		entry = sode_entry_alloc(record->name);
		if (entry == NULL) {
			return -ENOMEM;
		}
		sode_entry_insert(fs, entry);
	} else {
		rc = entry->generation == record->generation ? -EUCLEAN
							     : add_orphan(scan, entry->id);
	}
	entry->id = id;
	entry->generation = record->generation;
	entry->size = record->size;
	entry->has_surplus =
		record->clusters > spdk_divide_round_up(record->size, fs->cluster_size);
	fs->generation = spdk_max(fs->generation, record->generation);
	return rc;
}

/* No other thread has the volume yet, so this needs no locks. */
static int
reclaim(struct sode_fs *fs, const struct orphan *orphan)
{
	struct sode_entry *entry = NULL;
	struct sode_inode *inode;
	struct spdk_blob *blob;
	/* What was loaded may be a dead writer's, and still only in the disk's cache. */
	int rc = sode_store_flush(fs->store);

	for (; orphan != NULL && rc == 0; orphan = orphan->next) {
		rc = sode_store_open(fs->store, orphan->id, &blob);
		if (rc == 0) {
			rc = sode_store_delete(fs->store, blob);
		}
	}
	while (rc == 0 && (entry = sode_entry_next(fs, entry)) != NULL) {
		if (entry->has_surplus && (rc = sode_inode_get(fs, entry, &inode)) == 0) {
			rc = sode_inode_cut(inode, inode->size);
			sode_inode_put(inode);
		}
	}
	return rc;
}

static int
free_fs(struct sode_fs *fs)
{
	int rc = fs->store != NULL ? sode_store_unload(fs->store) : 0;
	struct sode_entry *entry;

	while ((entry = sode_entry_next(fs, NULL)) != NULL) {
		sode_entry_delete(fs, entry);
	}
	pthread_mutex_destroy(&fs->lock);
	free(fs);
	return rc;
}

int
sode_fs_probe(struct sode_disk *disk)
{
	struct sode_layout layout;

	return sode_layout_read(disk, &layout);
}

int
sode_fs_mount(struct sode_disk *disk, bool read_only, struct sode_fs **out)
{
	struct sode_layout layout;
	struct scan scan = {0};
	struct sode_fs *fs;
	int rc = sode_layout_read(disk, &layout);

	if (rc != 0) {
		return rc;
	}
	if (layout.read_only && !read_only) {
		return sode_fail(-EPROTONOSUPPORT, "writing to the volume needs a later release of "
						   "SODE: this one can mount it read-only");
	}
	fs = scan.fs = calloc(1, sizeof(*fs));
	if (fs == NULL) {
		return sode_fail_nomem();
	}
	fs->disk = disk;
	fs->cluster_size = layout.cluster_size;
	fs->read_only = read_only;
	pthread_mutex_init(&fs->lock, NULL);
	RB_INIT(&fs->entries);
	TAILQ_INIT(&fs->parked);

	rc = sode_store_load(disk, &layout, read_only, index_blob, &scan, &fs->store);
	if (rc == 0 && !read_only) {
		rc = reclaim(fs, scan.orphans);
	}
	while (scan.orphans != NULL) {
		struct orphan *next = scan.orphans->next;

		free(scan.orphans);
		scan.orphans = next;
	}
	if (rc != 0) {
		free_fs(fs);
		return rc;
	}
	*out = fs;
	return 0;
}

int
sode_fs_unmount(struct sode_fs *fs)
{
	uint64_t open_count;

	sode_fs_lock(fs, &fs->lock);
	open_count = fs->open_count;
	if (open_count == 0 && !fs->read_only) {
		/* A failure stops the store, so unloading reports it. */
		sode_fs_write_back(fs);
	}
	pthread_mutex_unlock(&fs->lock);
	if (open_count > 0) {
		return sode_fail(-EBUSY,
				 "the volume still has files open (%" PRIu64 "): close them",
				 open_count);
	}
	return free_fs(fs);
}

int
sode_fs_check_writable(struct sode_fs *fs)
{
	if (fs->read_only) {
		return sode_fail(-EROFS, "the volume is mounted read-only");
	}
	return sode_store_check(fs->store);
}

void
sode_fs_get_info(struct sode_fs *fs, struct sode_volume_info *info)
{
	sode_fs_lock(fs, &fs->lock);
	info->capacity = sode_store_total_clusters(fs->store) * fs->cluster_size;
	info->available = sode_store_free_clusters(fs->store) * fs->cluster_size;
	info->file_count = fs->entry_count;
	info->cluster_size = fs->cluster_size;
	info->can_flush = fs->disk->can_flush;
	pthread_mutex_unlock(&fs->lock);
}
