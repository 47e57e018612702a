/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls that take or give names: open, delete, rename and list. */

#include "volume/fs.h"

#define OPEN_FLAGS (SODE_OPEN_CREATE | SODE_OPEN_EXCLUSIVE | SODE_OPEN_TRUNCATE)
/* Bounds the memory of parked inodes. */
#define MAX_PARKED 1024

static int
check_name(const char *name)
{
	if (name == NULL || name[0] == '\0') {
		return sode_fail(-EINVAL, "a file name cannot be empty");
	}
	if (strnlen(name, SODE_MAX_NAME + 1) > SODE_MAX_NAME) {
		return sode_fail(-ENAMETOOLONG, "%.40s...: a file name has at most %d bytes", name,
				 SODE_MAX_NAME);
	}
	return 0;
}

static int
get_named(struct sode_fs *fs, const char *name, struct sode_inode **inode)
{
	struct sode_entry *entry = sode_entry_find(fs, name);

	if (entry == NULL) {
		return sode_fail(-ENOENT, "%s: no such file on the volume", name);
	}
	return sode_inode_get(fs, entry, inode);
}

static int
create(struct sode_fs *fs, const char *name)
{
	struct sode_record record = {.name = name, .generation = ++fs->generation};
	struct sode_entry *entry;
	int rc = sode_fs_check_writable(fs);

	if (rc != 0) {
		return rc;
	}
	entry = sode_entry_alloc(name);
	if (entry == NULL) {
		return sode_fail_nomem();
	}
	entry->generation = record.generation;
	rc = sode_store_create(fs->store, &record, &entry->id);
	if (rc == 0) {
		sode_entry_insert(fs, entry);
	} else {
		free(entry);
	}
	return rc;
}

static int
open_locked(struct sode_fs *fs, const char *name, uint32_t flags, struct sode_inode **inode)
{
	int rc = fs->parked_count < MAX_PARKED ? sode_store_check(fs->store)
					       : sode_fs_write_back(fs);

	if (rc == 0 && (flags & SODE_OPEN_CREATE) != 0) {
		if (sode_entry_find(fs, name) == NULL) {
			rc = create(fs, name);
		} else if ((flags & SODE_OPEN_EXCLUSIVE) != 0) {
			rc = sode_fail(-EEXIST, "%s: the file exists", name);
		}
	}
	return rc != 0 ? rc : get_named(fs, name, inode);
}

int
sode_fs_open(struct sode_fs *fs, const char *name, uint32_t flags, struct sode_inode **out)
{
	struct sode_inode *inode = NULL;
	int rc = check_name(name);

	if (rc != 0) {
		return rc;
	}
	if ((flags & ~OPEN_FLAGS) != 0) {
		return sode_fail(-EINVAL, "%s: unknown open flags in %#x", name, flags);
	}
	sode_fs_lock(fs, &fs->lock);
	rc = open_locked(fs, name, flags, &inode);
	pthread_mutex_unlock(&fs->lock);

	if (rc == 0 && (flags & SODE_OPEN_TRUNCATE) != 0) {
		rc = sode_inode_truncate(inode, 0);
		if (rc != 0) {
			sode_inode_close(inode);
		}
	}
	if (rc == 0) {
		*out = inode;
	}
	return rc;
}

/* Takes a file's name off the disk, once its entry is gone, and drops a reference to it. */
static int
put_unnamed(struct sode_inode *inode)
{
	/* With other references the blob stays, nameless, for the last of them to delete. */
	int rc = inode->refs > 1 ? sode_inode_commit(inode, inode->stored_size) : 0;
	int put_rc = sode_inode_put(inode);

	return rc != 0 ? rc : put_rc;
}

int
sode_fs_delete(struct sode_fs *fs, const char *name)
{
	struct sode_inode *inode = NULL;
	int rc = check_name(name);

	if (rc != 0) {
		return rc;
	}
	sode_fs_lock(fs, &fs->lock);
	rc = sode_fs_check_writable(fs);
	if (rc == 0) {
		rc = get_named(fs, name, &inode);
	}
	if (rc == 0) {
		sode_entry_delete(fs, inode->entry);
		rc = put_unnamed(inode);
	}
	pthread_mutex_unlock(&fs->lock);
	return rc;
}

/*
 * The commit of the new name, with the highest generation, is the rename. The replaced file loses
 * its name on the disk before the lock is dropped, or else at the next writable mount: either way
 * before the winner can give the name up again.
 */
static int
rename_locked(struct sode_fs *fs, struct sode_inode *inode, const char *to)
{
	struct sode_entry *entry = sode_entry_alloc(to), *target = sode_entry_find(fs, to);
	struct sode_inode *replaced = NULL;
	/* It cannot fall while the lock is held, so the flush covers it. */
	uint64_t size = inode->size;
	int rc = entry == NULL ? sode_fail_nomem() : sode_store_flush(fs->store);

	if (rc == 0 && target != NULL && target != inode->entry) {
		rc = sode_inode_get(fs, target, &replaced);
	}
	if (rc != 0) {
		free(entry);
		return rc;
	}
	entry->generation = ++fs->generation;
	entry->id = inode->entry->id;
	entry->inode = inode;
	if (replaced != NULL) {
		sode_entry_delete(fs, target);
	}
	sode_entry_delete(fs, inode->entry);
	sode_entry_insert(fs, entry);
	inode->entry = entry;

	/* If this fails the store has stopped, and the replaced file stays on the disk. */
	rc = sode_inode_commit(inode, size);
	return replaced != NULL ? put_unnamed(replaced) : rc;
}

int
sode_fs_rename(struct sode_fs *fs, const char *from, const char *to)
{
	struct sode_inode *inode = NULL;
	int rc = check_name(from);

	if (rc != 0 || (rc = check_name(to)) != 0) {
		return rc;
	}
	sode_fs_lock(fs, &fs->lock);
	rc = sode_fs_check_writable(fs);
	if (rc == 0) {
		rc = get_named(fs, from, &inode);
	}
	if (rc == 0) {
		rc = rename_locked(fs, inode, to);
		sode_inode_put(inode);
	}
	pthread_mutex_unlock(&fs->lock);
	return rc;
}

/* Copies out each file's size and then its terminated name, back to back. */
static int
copy_listing(struct sode_fs *fs, char **listing, size_t *len)
{
	FILE *stream = open_memstream(listing, len);
	struct sode_entry *entry = NULL;
	bool ok = true;

	if (stream == NULL) {
		return sode_fail_nomem();
	}
	while (ok && (entry = sode_entry_next(fs, entry)) != NULL) {
		uint64_t size = entry->inode != NULL ? entry->inode->size : entry->size;

		ok = fwrite(&size, sizeof(size), 1, stream) == 1 &&
		     fwrite(entry->name, strlen(entry->name) + 1, 1, stream) == 1;
	}
	return fclose(stream) == 0 && ok ? 0 : sode_fail_nomem();
}

int
sode_fs_list(struct sode_fs *fs, sode_list_fn fn, void *arg)
{
	char *listing = NULL;
	size_t len = 0;
	int rc;

	/* From a copy, so that `fn` can change the volume and the listing still ends. */
	sode_fs_lock(fs, &fs->lock);
	rc = sode_store_check(fs->store);
	if (rc == 0) {
		rc = copy_listing(fs, &listing, &len);
	}
	pthread_mutex_unlock(&fs->lock);

	for (size_t at = 0; at < len && rc == 0;) {
		const char *name = listing + at + sizeof(uint64_t);
		uint64_t size;

		memcpy(&size, listing + at, sizeof(size));
		at += sizeof(size) + strlen(name) + 1;
		rc = fn(name, size, arg);
	}
	free(listing);
	return rc;
}
