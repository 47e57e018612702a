/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Renaming every name that has a prefix. Creating a blob that records the move commits it, since
 * any mount that finds the blob finishes the job.
 */

#include "volume/fs.h"

static bool
starts_with(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

static int
rename_in_memory(struct sode_fs *fs, struct sode_entry *entry, char *to)
{
	struct sode_entry *replaced = sode_entry_find(fs, to);

	if (replaced != NULL) {
		sode_entry_delete(fs, replaced);
	}
	sode_entry_unname(fs, entry);
	sode_entry_name(fs, entry, to);
	return 0;
}

int
sode_fs_check_move(struct sode_fs *fs, const char *from, const char *to)
{
	if (starts_with(from, to) || starts_with(to, from)) {
		return sode_fail(-EINVAL, "cannot move %s to %s: one is inside the other", from,
				 to);
	}
	for (struct sode_entry *entry = NULL; (entry = sode_entry_next(fs, from, entry)) != NULL;) {
		if (strlen(to) + strlen(entry->name) - strlen(from) > SODE_MAX_NAME) {
			return sode_fail(-ENAMETOOLONG,
					 "%.40s...: its new name would pass %d bytes", entry->name,
					 SODE_MAX_NAME);
		}
	}
	return 0;
}

int
sode_fs_finish_move(struct sode_fs *fs, spdk_blob_id id, const char *from, const char *to)
{
	struct sode_entry *entry;
	struct spdk_blob *blob;
	int rc = 0;

	while (rc == 0 && (entry = sode_entry_next(fs, from, NULL)) != NULL) {
		char *name;

		if (asprintf(&name, "%s%s", to, entry->name + strlen(from)) < 0) {
			return sode_fail_nomem();
		}
		rc = (fs->read_only ? rename_in_memory : sode_entry_rename)(fs, entry, name);
	}
	if (rc != 0 || fs->read_only || (rc = sode_store_open(fs->store, id, &blob)) != 0) {
		return rc;
	}
	return sode_store_delete(fs->store, blob);
}

/* Makes the files whole wherever a crash leaves the move, be they closed or open. */
static int
sync_files(struct sode_fs *fs, const char *prefix)
{
	int rc = sode_fs_write_back(fs);

	for (struct sode_entry *entry = NULL;
	     rc == 0 && (entry = sode_entry_next(fs, prefix, entry)) != NULL;) {
		struct sode_inode *inode = sode_entry_file(entry)->inode;
		/* It cannot fall while the lock is held, so the flush covers it. */
		uint64_t size = inode != NULL ? inode->size : 0;

		if (inode != NULL && size > inode->stored_size &&
		    (rc = sode_store_flush(fs->store)) == 0) {
			rc = sode_inode_commit(inode, size);
		}
	}
	return rc;
}

static int
move_locked(struct sode_fs *fs, const char *from, const char *to)
{
	struct sode_record record = {.name = from, .move_to = to};
	struct sode_entry *entry = sode_entry_next(fs, to, NULL);
	spdk_blob_id id;
	int rc = sode_fs_check_writable(fs);

	if (rc != 0 || (rc = sode_fs_check_move(fs, from, to)) != 0) {
		return rc;
	}
	if (sode_entry_next(fs, from, NULL) == NULL) {
		return sode_fail(-ENOENT, "no name on the volume starts with %s", from);
	}
	if (entry != NULL && strcmp(entry->name, to) == 0) {
		entry = sode_entry_next(fs, to, entry);
	}
	if (entry != NULL) {
		return sode_fail(-ENOTEMPTY, "cannot move %s to %s: %s exists", from, to,
				 entry->name);
	}
	if ((rc = sync_files(fs, from)) != 0 ||
	    (rc = sode_store_create(fs->store, &record, &id)) != 0) {
		return rc;
	}
	rc = sode_fs_finish_move(fs, id, from, to);
	/* The next mount would otherwise also move names that are made from now on. */
	return rc != 0 ? sode_store_stop(fs->store, rc) : 0;
}

int
sode_fs_rename_prefix(struct sode_fs *fs, const char *from, const char *to)
{
	int rc = sode_check_name(from);

	if (rc != 0 || (rc = sode_check_name(to)) != 0) {
		return rc;
	}
	sode_fs_lock(fs, &fs->lock);
	rc = move_locked(fs, from, to);
	pthread_mutex_unlock(&fs->lock);
	return rc;
}
