/* SPDX-License-Identifier: BSD-3-Clause */

/* Building the index from the blobs, and clearing up after a crash. */

#include "spdk/util.h"

#include "volume/fs.h"

struct found {
	struct sode_entry *entry;
	spdk_blob_id link;
	/* The disk gives it a name, which a later blob may have taken. */
	bool had_name;
};

struct scan {
	struct sode_fs *fs;
	struct found *blobs;
	size_t count;
	size_t room;
	/* A move that was under way, if not 0. */
	spdk_blob_id move;
	char from[SODE_MAX_NAME + 1];
	char to[SODE_MAX_NAME + 1];
};

static int
note_move(struct scan *scan, spdk_blob_id id, const struct sode_record *record)
{
	if (scan->move != 0) {
		return -EUCLEAN;
	}
	scan->move = id;
	snprintf(scan->from, sizeof(scan->from), "%s", record->name);
	snprintf(scan->to, sizeof(scan->to), "%s", record->move_to);
	return 0;
}

static int
claim_name(struct sode_fs *fs, struct sode_entry *entry, const char *name)
{
	struct sode_entry *rival = sode_entry_find(fs, name);
	char *copy;

	if (rival != NULL && rival->generation >= entry->generation) {
		return rival->generation == entry->generation ? -EUCLEAN : 0;
	}
	copy = strdup(name);
	if (copy == NULL) {
		return -ENOMEM;
	}
	if (rival != NULL) {
		sode_entry_unname(fs, rival);
	}
	sode_entry_name(fs, entry, copy);
	return 0;
}

static int
index_blob(void *arg, spdk_blob_id id, const struct sode_record *record)
{
	struct scan *scan = arg;
	struct sode_fs *fs = scan->fs;
	struct sode_entry *entry;

	if (record->move_to != NULL) {
		return note_move(scan, id, record);
	}
	if (scan->count == scan->room) {
		struct found *blobs =
			reallocarray(scan->blobs, scan->room * 2 + 64, sizeof(*blobs));

		if (blobs == NULL) {
			return -ENOMEM;
		}
		scan->blobs = blobs;
		scan->room = scan->room * 2 + 64;
	}
	entry = calloc(1, sizeof(*entry));
	if (entry == NULL) {
		return -ENOMEM;
	}
	entry->id = id;
	entry->generation = record->generation;
	entry->size = record->size;
	entry->has_surplus =
		record->clusters > spdk_divide_round_up(record->size, fs->cluster_size);
	fs->generation = spdk_max(fs->generation, record->generation);
	scan->blobs[scan->count++] = (struct found){entry, record->link, record->name != NULL};
	return record->name != NULL ? claim_name(fs, entry, record->name) : 0;
}

static int
compare_ids(const void *a, const void *b)
{
	spdk_blob_id x = ((const struct found *)a)->entry->id;
	spdk_blob_id y = ((const struct found *)b)->entry->id;

	return (x > y) - (x < y);
}

static int
resolve_links(struct scan *scan)
{
	if (scan->count > 0) {
		qsort(scan->blobs, scan->count, sizeof(*scan->blobs), compare_ids);
	}
	for (size_t i = 0; i < scan->count; i++) {
		struct found *link = &scan->blobs[i], *file;
		struct found key = {.entry = &(struct sode_entry){.id = link->link}};

		if (link->link == 0 || link->entry->name == NULL) {
			continue;
		}
		file = bsearch(&key, scan->blobs, scan->count, sizeof(key), compare_ids);
		if (file == NULL || file->link != 0) {
			return sode_fail_damaged("the link %s leads to no file", link->entry->name);
		}
		link->entry->target = file->entry;
		file->entry->links++;
	}
	return 0;
}

static bool
is_orphan(const struct sode_entry *entry)
{
	return entry->name == NULL && entry->links == 0;
}

/* No other thread has the volume yet, so this needs no locks. */
static int
reclaim(struct sode_fs *fs, const struct found *found)
{
	struct sode_entry *entry = found->entry;
	bool replaced = found->had_name && entry->name == NULL;
	struct sode_inode *inode;
	struct spdk_blob *blob;
	int rc = 0;

	if (is_orphan(entry)) {
		rc = sode_store_open(fs->store, entry->id, &blob);
		return rc != 0 ? rc : sode_store_delete(fs->store, blob);
	}
	if ((entry->has_surplus || replaced) && (rc = sode_inode_get(fs, entry, &inode)) == 0) {
		rc = entry->has_surplus ? sode_inode_cut(inode, inode->size)
					: sode_inode_commit(inode, inode->size);
		sode_inode_put(inode);
	}
	return rc;
}

int
sode_fs_load(struct sode_fs *fs, const struct sode_layout *layout)
{
	struct scan scan = {.fs = fs};
	int rc = sode_store_load(fs->disk, layout, fs->read_only, index_blob, &scan, &fs->store);

	if (rc == 0 && (rc = resolve_links(&scan)) == 0 && !fs->read_only) {
		/* What was loaded may be a dead writer's, and still only in the disk's cache. */
		rc = sode_store_flush(fs->store);
	}
	for (size_t i = 0; i < scan.count; i++) {
		if (rc == 0 && !fs->read_only) {
			rc = reclaim(fs, &scan.blobs[i]);
		}
		if (is_orphan(scan.blobs[i].entry)) {
			free(scan.blobs[i].entry);
		}
	}
	free(scan.blobs);
	return rc != 0 || scan.move == 0 ? rc
					 : sode_fs_finish_move(fs, scan.move, scan.from, scan.to);
}
