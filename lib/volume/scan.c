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
	struct sode_survey survey;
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
		return sode_survey_report(&scan->survey,
					  "%s: a second rename of a prefix is under way",
					  record->name);
	}
	scan->move = id;
	snprintf(scan->from, sizeof(scan->from), "%s", record->name);
	snprintf(scan->to, sizeof(scan->to), "%s", record->move_to);
	return 0;
}

static int
claim_name(struct scan *scan, struct sode_entry *entry, const char *name)
{
	struct sode_fs *fs = scan->fs;
	struct sode_entry *rival = sode_entry_find(fs, name);
	char *copy;

	if (rival != NULL && rival->generation == entry->generation) {
		return sode_survey_report(&scan->survey, "%s: two files have this name", name);
	}
	if (rival != NULL && rival->generation > entry->generation) {
		return 0;
	}
	copy = strdup(name);
	if (copy == NULL) {
		return sode_fail_nomem();
	}
	if (rival != NULL) {
		sode_entry_unname(fs, rival);
	}
	sode_entry_name(fs, entry, copy);
	return 0;
}

static int
index_blob(struct sode_survey *survey, spdk_blob_id id, const struct sode_record *record)
{
	struct scan *scan = SPDK_CONTAINEROF(survey, struct scan, survey);
	struct sode_fs *fs = scan->fs;
	struct sode_entry *entry;

	if (record->move_to != NULL) {
		return note_move(scan, id, record);
	}
	if (scan->count == scan->room) {
		struct found *blobs =
			reallocarray(scan->blobs, scan->room * 2 + 64, sizeof(*blobs));

		if (blobs == NULL) {
			return sode_fail_nomem();
		}
		scan->blobs = blobs;
		scan->room = scan->room * 2 + 64;
	}
	entry = calloc(1, sizeof(*entry));
	if (entry == NULL) {
		return sode_fail_nomem();
	}
	entry->id = id;
	entry->generation = record->generation;
	entry->size = record->size;
	entry->has_surplus =
		record->clusters > spdk_divide_round_up(record->size, fs->cluster_size);
	fs->generation = spdk_max(fs->generation, record->generation);
	scan->blobs[scan->count++] = (struct found){entry, record->link, record->name != NULL};
	return record->name != NULL ? claim_name(scan, entry, record->name) : 0;
}

static int
compare_ids(const void *id, const void *found)
{
	spdk_blob_id x = *(const spdk_blob_id *)id, y = ((const struct found *)found)->entry->id;

	return (x > y) - (x < y);
}

/* The survey gave the blobs in order of id. */
static int
resolve_links(struct scan *scan)
{
	int rc = 0;

	for (size_t i = 0; i < scan->count && rc == 0; i++) {
		struct found *link = &scan->blobs[i], *file;

		if (link->link == 0 || link->entry->name == NULL) {
			continue;
		}
		file = bsearch(&link->link, scan->blobs, scan->count, sizeof(*file), compare_ids);
		if (file == NULL || file->link != 0) {
			rc = sode_survey_report(&scan->survey, "%s: the link leads to no file",
						link->entry->name);
		} else {
			link->entry->target = file->entry;
			file->entry->links++;
		}
	}
	return rc;
}

/* Finds all the damage that there is to find, and only reads. */
static int
build_index(struct scan *scan, const struct sode_layout *layout)
{
	int rc;

	scan->survey.disk = scan->fs->disk;
	scan->survey.layout = layout;
	scan->survey.visit = index_blob;
	if ((rc = sode_survey_run(&scan->survey)) != 0 || (rc = resolve_links(scan)) != 0) {
		return rc;
	}
	if (scan->move != 0 && sode_fs_check_move(scan->fs, scan->from, scan->to) != 0) {
		return sode_survey_report(&scan->survey, "it records a bad move: %s",
					  sode_last_error());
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

static int
start_writing(struct scan *scan)
{
	struct sode_fs *fs = scan->fs;
	int rc = fs->disk->claim != NULL ? fs->disk->claim(fs->disk) : 0;

	if (rc == 0) {
		sode_store_allow_writes(fs->store);
		/* What was loaded may be a dead writer's, and still only in the disk's cache. */
		rc = sode_store_flush(fs->store);
	}
	for (size_t i = 0; i < scan->count && rc == 0; i++) {
		rc = reclaim(fs, &scan->blobs[i]);
	}
	return rc;
}

/* Returns how many blobs no name leads to. */
static uint64_t
end_scan(struct scan *scan)
{
	uint64_t orphans = 0;

	for (size_t i = 0; i < scan->count; i++) {
		if (is_orphan(scan->blobs[i].entry)) {
			free(scan->blobs[i].entry);
			orphans++;
		}
	}
	free(scan->blobs);
	free(scan->survey.bitmaps);
	return orphans;
}

int
sode_fs_load(struct sode_fs *fs, const struct sode_layout *layout)
{
	struct scan scan = {.fs = fs};
	int rc = build_index(&scan, layout);

	if (rc == 0 && (rc = sode_store_load(&scan.survey, &fs->store)) == 0 && !fs->read_only) {
		rc = start_writing(&scan);
	}
	end_scan(&scan);
	return rc != 0 || scan.move == 0 ? rc
					 : sode_fs_finish_move(fs, scan.move, scan.from, scan.to);
}

int
sode_fs_inspect(struct sode_fs *fs, const struct sode_layout *layout,
		const struct sode_fsck_opts *opts, struct sode_fsck_result *result)
{
	struct scan scan = {.fs = fs, .survey.fsck = opts};
	int rc = build_index(&scan, layout);

	result->version = layout->version;
	result->clean = scan.survey.bitmaps != NULL;
	result->problems = scan.survey.problems;
	result->used = scan.survey.clusters * layout->cluster_size;
	result->leftovers = end_scan(&scan) + (scan.move != 0);
	if (rc == 0 && result->problems == 0 && scan.move != 0) {
		rc = sode_fs_finish_move(fs, scan.move, scan.from, scan.to);
	}
	result->file_count = fs->entry_count;
	return rc;
}
