/* SPDX-License-Identifier: BSD-3-Clause */

/* The index of a volume's names, in memory. */

#include "volume/fs.h"

static int
compare(const struct sode_entry *a, const struct sode_entry *b)
{
	return strcmp(a->name, b->name);
}

RB_GENERATE_STATIC(sode_entries, sode_entry, node, compare);

struct sode_entry *
sode_entry_alloc(const char *name)
{
	size_t len = strlen(name) + 1;
	struct sode_entry *entry = calloc(1, sizeof(*entry) + len);

	if (entry != NULL) {
		entry->name = memcpy(entry + 1, name, len);
	}
	return entry;
}

struct sode_entry *
sode_entry_find(struct sode_fs *fs, const char *name)
{
	struct sode_entry key = {.name = name};

	return RB_FIND(sode_entries, &fs->entries, &key);
}

struct sode_entry *
sode_entry_next(struct sode_fs *fs, struct sode_entry *entry)
{
	return entry == NULL ? RB_MIN(sode_entries, &fs->entries)
			     : RB_NEXT(sode_entries, &fs->entries, entry);
}

void
sode_entry_insert(struct sode_fs *fs, struct sode_entry *entry)
{
	RB_INSERT(sode_entries, &fs->entries, entry);
	fs->entry_count++;
}

void
sode_entry_delete(struct sode_fs *fs, struct sode_entry *entry)
{
	RB_REMOVE(sode_entries, &fs->entries, entry);
	fs->entry_count--;
	if (entry->inode != NULL) {
		entry->inode->entry = NULL;
	}
	free(entry);
}
