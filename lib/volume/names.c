/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls that take or give names: open, link, delete, rename and list. */

#include "volume/fs.h"

#define OPEN_FLAGS (SODE_OPEN_CREATE | SODE_OPEN_EXCLUSIVE | SODE_OPEN_TRUNCATE)
/* Bounds the memory of parked inodes. */
#define MAX_PARKED 1024

int
sode_check_name(const char *name)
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
find(struct sode_fs *fs, const char *name, struct sode_entry **entry)
{
	*entry = sode_entry_find(fs, name);
	return *entry != NULL ? 0 : sode_fail(-ENOENT, "%s: no such file on the volume", name);
}

static int
get_named(struct sode_fs *fs, const char *name, struct sode_inode **inode)
{
	struct sode_entry *entry;
	int rc = find(fs, name, &entry);

	return rc != 0 ? rc : sode_inode_get(fs, sode_entry_file(entry), inode);
}

/* Makes a link to `target`, or with NULL an empty file. */
static int
create(struct sode_fs *fs, const char *name, struct sode_entry *target)
{
	struct sode_record record = {.name = name,
				     .generation = ++fs->generation,
				     .link = target != NULL ? target->id : 0};
	struct sode_entry *entry = calloc(1, sizeof(*entry));
	char *copy = strdup(name);
	int rc = entry != NULL && copy != NULL ? sode_fs_check_writable(fs) : sode_fail_nomem();

	if (rc != 0 || (rc = sode_store_create(fs->store, &record, &entry->id)) != 0) {
		free(entry);
		free(copy);
		return rc;
	}
	entry->generation = record.generation;
	entry->target = target;
	if (target != NULL) {
		target->links++;
	}
	sode_entry_name(fs, entry, copy);
	return 0;
}

static int
open_locked(struct sode_fs *fs, const char *name, uint32_t flags, struct sode_inode **inode)
{
	int rc = fs->parked_count < MAX_PARKED ? sode_store_check(fs->store)
					       : sode_fs_write_back(fs);

	if (rc == 0 && (flags & SODE_OPEN_CREATE) != 0) {
		if (sode_entry_find(fs, name) == NULL) {
			rc = create(fs, name, NULL);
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
	int rc = sode_check_name(name);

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

int
sode_fs_link(struct sode_fs *fs, const char *from, const char *to)
{
	struct sode_entry *entry;
	int rc = sode_check_name(from);

	if (rc != 0 || (rc = sode_check_name(to)) != 0) {
		return rc;
	}
	sode_fs_lock(fs, &fs->lock);
	rc = find(fs, from, &entry);
	if (rc == 0) {
		rc = sode_entry_find(fs, to) == NULL
			     ? create(fs, to, sode_entry_file(entry))
			     : sode_fail(-EEXIST, "%s: the file exists", to);
	}
	pthread_mutex_unlock(&fs->lock);
	return rc;
}

/* What changing a name needs. Getting it can fail without harm, so that comes first. */
struct hold {
	struct sode_inode *inode;
	/* The name's own blob, if it is a link. */
	struct spdk_blob *link;
};

static int
take_hold(struct sode_fs *fs, struct sode_entry *entry, struct hold *hold)
{
	int rc = sode_inode_get(fs, sode_entry_file(entry), &hold->inode);

	hold->link = NULL;
	if (rc == 0 && entry->target != NULL &&
	    (rc = sode_store_open(fs->store, entry->id, &hold->link)) != 0) {
		sode_inode_put(hold->inode);
	}
	return rc;
}

static void
drop_hold(struct sode_fs *fs, struct hold *hold)
{
	if (hold->link != NULL) {
		sode_store_close(fs->store, hold->link);
	}
	sode_inode_put(hold->inode);
}

/* Takes a name off the disk, once its entry is deleted, and drops the hold. */
static int
erase_name(struct sode_fs *fs, struct hold *hold)
{
	struct sode_inode *inode = hold->inode;
	int rc = 0, put_rc;

	if (hold->link != NULL) {
		rc = sode_store_delete(fs->store, hold->link);
	} else if (inode->refs > 1 || inode->entry != NULL) {
		/* The blob stays, nameless, for the last handle or link to delete. */
		rc = sode_inode_commit(inode, inode->stored_size);
	}
	put_rc = sode_inode_put(inode);
	return rc != 0 ? rc : put_rc;
}

int
sode_fs_delete(struct sode_fs *fs, const char *name)
{
	struct sode_entry *entry;
	struct hold hold;
	int rc = sode_check_name(name);

	if (rc != 0) {
		return rc;
	}
	sode_fs_lock(fs, &fs->lock);
	if ((rc = sode_fs_check_writable(fs)) == 0 && (rc = find(fs, name, &entry)) == 0 &&
	    (rc = take_hold(fs, entry, &hold)) == 0) {
		sode_entry_delete(fs, entry);
		rc = erase_name(fs, &hold);
	}
	pthread_mutex_unlock(&fs->lock);
	return rc;
}

/* Stores the file's `size`, and then, or with it, the entry's name. */
static int
commit_name(struct sode_fs *fs, const struct sode_entry *entry, struct hold *hold, uint64_t size)
{
	struct sode_record record = {.name = entry->name, .generation = entry->generation};
	int rc = 0;

	if (hold->link == NULL || size > hold->inode->stored_size) {
		rc = sode_inode_commit(hold->inode, size);
	}
	return rc != 0 || hold->link == NULL ? rc
					     : sode_store_commit(fs->store, hold->link, &record);
}

/*
 * The commit of the new name, with the highest generation, is the rename. The replaced file loses
 * its name on the disk before the lock is dropped, or else at the next writable mount: either way
 * before the winner can give the name up again.
 */
int
sode_entry_rename(struct sode_fs *fs, struct sode_entry *entry, char *to)
{
	struct sode_entry *replaced = sode_entry_find(fs, to);
	struct hold hold, old;
	uint64_t size;
	int rc = take_hold(fs, entry, &hold);

	if (rc != 0) {
		free(to);
		return rc;
	}
	replaced = replaced != entry ? replaced : NULL;
	/* It cannot fall while the lock is held, so the flush covers it. */
	size = hold.inode->size;
	if ((rc = sode_store_flush(fs->store)) != 0 ||
	    (replaced != NULL && (rc = take_hold(fs, replaced, &old)) != 0)) {
		free(to);
		drop_hold(fs, &hold);
		return rc;
	}
	/* The file's own name must not go from the disk before a link of its own has taken it. */
	if (replaced != NULL && old.inode == hold.inode && size > hold.inode->stored_size) {
		sode_inode_commit(hold.inode, size);
	}
	if (replaced != NULL) {
		sode_entry_delete(fs, replaced);
	}
	sode_entry_unname(fs, entry);
	sode_entry_name(fs, entry, to);
	entry->generation = ++fs->generation;

	/* If this fails the store has stopped, and the replaced file stays on the disk. */
	rc = commit_name(fs, entry, &hold, size);
	if (replaced != NULL) {
		int erase_rc = erase_name(fs, &old);

		rc = rc != 0 ? rc : erase_rc;
	}
	drop_hold(fs, &hold);
	return rc;
}

int
sode_fs_rename(struct sode_fs *fs, const char *from, const char *to)
{
	struct sode_entry *entry;
	int rc = sode_check_name(from);

	if (rc != 0 || (rc = sode_check_name(to)) != 0) {
		return rc;
	}
	sode_fs_lock(fs, &fs->lock);
	if ((rc = sode_fs_check_writable(fs)) == 0 && (rc = find(fs, from, &entry)) == 0) {
		char *name = strdup(to);

		rc = name != NULL ? sode_entry_rename(fs, entry, name) : sode_fail_nomem();
	}
	pthread_mutex_unlock(&fs->lock);
	return rc;
}

/* Copies out each file's size and then its terminated name, back to back. */
static int
copy_listing(struct sode_fs *fs, const char *prefix, char **listing, size_t *len)
{
	FILE *stream = open_memstream(listing, len);
	struct sode_entry *entry = NULL;
	bool ok = true;

	if (stream == NULL) {
		return sode_fail_nomem();
	}
	while (ok && (entry = sode_entry_next(fs, prefix, entry)) != NULL) {
		const struct sode_entry *file = sode_entry_file(entry);
		uint64_t size = file->inode != NULL ? file->inode->size : file->size;

		ok = fwrite(&size, sizeof(size), 1, stream) == 1 &&
		     fwrite(entry->name, strlen(entry->name) + 1, 1, stream) == 1;
	}
	return fclose(stream) == 0 && ok ? 0 : sode_fail_nomem();
}

int
sode_fs_list(struct sode_fs *fs, const char *prefix, sode_list_fn fn, void *arg)
{
	char *listing = NULL;
	size_t len = 0;
	int rc;

	/* From a copy, so that `fn` can change the volume and the listing still ends. */
	sode_fs_lock(fs, &fs->lock);
	rc = sode_store_check(fs->store);
	if (rc == 0) {
		rc = copy_listing(fs, prefix, &listing, &len);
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
