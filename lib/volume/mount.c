/* SPDX-License-Identifier: BSD-3-Clause */

/* Checking, mounting, growing and unmounting. */

#include "volume/fs.h"

static struct sode_fs *
alloc_fs(struct sode_disk *disk, const struct sode_layout *layout, bool read_only)
{
	struct sode_fs *fs = calloc(1, sizeof(*fs));

	if (fs != NULL) {
		fs->disk = disk;
		fs->cluster_size = layout->cluster_size;
		fs->read_only = read_only;
		pthread_mutex_init(&fs->lock, NULL);
		RB_INIT(&fs->entries);
		TAILQ_INIT(&fs->parked);
	}
	return fs;
}

static int
free_fs(struct sode_fs *fs)
{
	int rc = fs->store != NULL ? sode_store_unload(fs->store) : 0;
	struct sode_entry *entry;

	while ((entry = sode_entry_next(fs, "", NULL)) != NULL) {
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
sode_fs_check(struct sode_disk *disk, const struct sode_fsck_opts *opts,
	      struct sode_fsck_result *result)
{
	struct sode_layout layout;
	struct sode_fs *fs;
	int rc = sode_layout_read(disk, &layout);

	*result = (struct sode_fsck_result){.size = result->size, .problems = rc == -EUCLEAN};
	/* Nothing else can be found without the header and the super block. */
	if (rc == -EUCLEAN && opts->report != NULL) {
		opts->report(sode_last_error(), opts->arg);
	} else if (rc == 0) {
		fs = alloc_fs(disk, &layout, true);
		if (fs == NULL) {
			return sode_fail_nomem();
		}
		rc = sode_fs_inspect(fs, &layout, opts, result);
		free_fs(fs);
	}
	if ((rc == 0 || rc == -EUCLEAN) && result->problems > 0) {
		return sode_fail_damaged("%" PRIu64 " problem%s found", result->problems,
					 result->problems == 1 ? " was" : "s were");
	}
	return rc;
}

int
sode_fs_mount(struct sode_disk *disk, bool read_only, struct sode_fs **out)
{
	struct sode_layout layout;
	struct sode_fs *fs;
	int rc = sode_layout_read(disk, &layout);

	if (rc != 0) {
		return rc;
	}
	if (layout.read_only && !read_only) {
		return sode_fail(-EPROTONOSUPPORT, "writing to the volume needs a later release of "
						   "SODE: this one can mount it read-only");
	}
	fs = alloc_fs(disk, &layout, read_only);
	if (fs == NULL) {
		return sode_fail_nomem();
	}
	rc = sode_fs_load(fs, &layout);
	if (rc != 0) {
		free_fs(fs);
		return rc;
	}
	*out = fs;
	return 0;
}

int
sode_fs_grow(struct sode_fs *fs)
{
	int rc;

	sode_fs_lock(fs, &fs->lock);
	rc = sode_fs_check_writable(fs);
	if (rc == 0) {
		rc = sode_store_expand(fs->store);
	}
	pthread_mutex_unlock(&fs->lock);
	return rc;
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
