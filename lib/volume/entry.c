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
sode_entry_find(struct sode_fs *fs, const char *name)
{
	struct sode_entry key = {.name = (char *)name};

	return RB_FIND(sode_entries, &fs->entries, &key);
}

struct sode_entry *
sode_entry_next(struct sode_fs *fs, const char *prefix, struct sode_entry *entry)
{
	struct sode_entry key = {.name = (char *)prefix};

	entry = entry == NULL ? RB_NFIND(sode_entries, &fs->entries, &key)
			      : RB_NEXT(sode_entries, &fs->entries, entry);
	return entry != NULL && strncmp(entry->name, prefix, strlen(prefix)) == 0 ? entry : NULL;
}

void
sode_entry_name(struct sode_fs *fs, struct sode_entry *entry, char *name)
{
	entry->name = name;
	RB_INSERT(sode_entries, &fs->entries, entry);
	fs->entry_count++;
}

void
sode_entry_unname(struct sode_fs *fs, struct sode_entry *entry)
{
	RB_REMOVE(sode_entries, &fs->entries, entry);
	fs->entry_count--;
	free(entry->name);
	entry->name = NULL;
}

void
sode_entry_delete(struct sode_fs *fs, struct sode_entry *entry)
{
	struct sode_entry *file = sode_entry_file(entry);

	sode_entry_unname(fs, entry);
	if (file != entry) {
		file->links--;
		free(entry);
	}
	if (file->name == NULL && file->links == 0) {
		if (file->inode != NULL) {
			file->inode->entry = NULL;
		}
		free(file);
	}
}
