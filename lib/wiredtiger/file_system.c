/* SPDX-License-Identifier: BSD-3-Clause */

/* WiredTiger's WT_FILE_SYSTEM on a volume. A change of names is durable when it returns. */

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "wiredtiger/listing.h"

/* More than a volume takes, so that it refuses a name that was cut short. */
#define NAME_SIZE (2 * SODE_MAX_NAME)

struct walk {
	size_t directory_len;
	struct sode_wt_listing *listing;
};

/* The name on the volume. Every path starts at its root, which is "". */
static char *
name_of(const char *path, char name[NAME_SIZE])
{
	size_t len = 0;

	for (size_t part; *path != '\0'; path += part + (path[part] == '/')) {
		part = strcspn(path, "/");
		if (part == 2 && memcmp(path, "..", 2) == 0) {
			const char *slash = memrchr(name, '/', len);

			len = slash != NULL ? slash - name : 0;
		} else if (part > 1 || (part == 1 && *path != '.')) {
			len += snprintf(name + len, NAME_SIZE - len, "%s%.*s", len > 0 ? "/" : "",
					(int)part, path);
			if (len >= NAME_SIZE) {
				return name;
			}
		}
	}
	name[len] = '\0';
	return name;
}

static int
add_entry(const char *name, uint64_t size, void *arg)
{
	struct walk *walk = arg;
	struct sode_wt_listing *listing = walk->listing;
	const char *rest = name + walk->directory_len;
	size_t len = strcspn(rest, "/");
	const char *last = listing->count > 0 ? listing->names[listing->count - 1] : "";

	/* A subdirectory's files come together, and make one entry. */
	if (len == 0 || (strncmp(last, rest, len) == 0 && last[len] == '\0')) {
		return 0;
	}
	return sode_wt_listing_add(listing, rest, len);
}

static int
list(struct sode_wt_fs *fs, WT_SESSION *session, const char *directory, const char *prefix,
     struct sode_wt_listing *listing)
{
	char name[NAME_SIZE], start[2 * NAME_SIZE];
	size_t len = strlen(name_of(directory, name));
	struct walk walk = {.directory_len = len + (len > 0), .listing = listing};
	int rc;

	snprintf(start, sizeof(start), "%s%s%s", name, len > 0 ? "/" : "", prefix);
	rc = sode_list_prefix(fs->store->volume, start, add_entry, &walk);
	return rc > 0 ? rc : sode_wt_check(fs, session, rc);
}

static int
size_of(struct sode_wt_fs *fs, const char *path, wt_off_t *size)
{
	struct sode_file *file = NULL;
	char name[NAME_SIZE];
	int rc = sode_open(fs->store->volume, name_of(path, name), 0, &file);

	*size = rc == 0 ? sode_file_size(file) : 0;
	sode_close(file);
	return rc;
}

static int
get_size(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *path, wt_off_t *size)
{
	struct sode_wt_fs *fs = (struct sode_wt_fs *)iface;

	return sode_wt_check(fs, session, size_of(fs, path, size));
}

static int
exists(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *path, bool *found)
{
	struct sode_wt_fs *fs = (struct sode_wt_fs *)iface;
	wt_off_t size;
	int rc = size_of(fs, path, &size);

	/*
	 * A crash before this file's one sync leaves it empty. In a new database WiredTiger would
	 * take it for the turtle file, and then panic at every start.
	 */
	if (rc == 0 && size == 0 && strcmp(basename(path), "WiredTiger.turtle.set") == 0) {
		char name[NAME_SIZE];

		rc = sode_delete(fs->store->volume, name_of(path, name));
		rc = rc == 0 || rc == -EROFS ? -ENOENT : rc;
	}
	*found = rc == 0;
	return rc == -ENOENT ? 0 : sode_wt_check(fs, session, rc);
}

static int
open_file(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *path, WT_FS_OPEN_FILE_TYPE type,
	  uint32_t flags, WT_FILE_HANDLE **result)
{
	struct sode_wt_fs *fs = (struct sode_wt_fs *)iface;
	uint32_t how = flags & WT_FS_OPEN_CREATE ? SODE_OPEN_CREATE : 0;
	struct sode_file *handle = NULL;
	char name[NAME_SIZE];
	int rc = 0;

	name_of(path, name);
	if (how != 0 && flags & WT_FS_OPEN_EXCLUSIVE) {
		how |= SODE_OPEN_EXCLUSIVE;
	}
	if (type != WT_FS_OPEN_FILE_TYPE_DIRECTORY) {
		rc = sode_wt_check(fs, session, sode_open(fs->store->volume, name, how, &handle));
	}
	if (rc == 0 && (rc = sode_wt_file_create(fs, handle, path, name, type, result)) != 0) {
		sode_close(handle);
	}
	return rc;
}

static int
remove_file(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *path, uint32_t flags)
{
	struct sode_wt_fs *fs = (struct sode_wt_fs *)iface;
	char name[NAME_SIZE];

	return sode_wt_check(fs, session, sode_delete(fs->store->volume, name_of(path, name)));
}

static int
rename_file(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *from, const char *to,
	    uint32_t flags)
{
	struct sode_wt_fs *fs = (struct sode_wt_fs *)iface;
	char old_name[NAME_SIZE], new_name[NAME_SIZE];

	return sode_wt_check(
		fs, session,
		sode_rename(fs->store->volume, name_of(from, old_name), name_of(to, new_name)));
}

void
sode_wt_fs_init(struct sode_wt_fs *fs)
{
	fs->list = list;
	sode_wt_listing_init(&fs->iface);
	fs->iface.fs_exist = exists;
	fs->iface.fs_open_file = open_file;
	fs->iface.fs_remove = remove_file;
	fs->iface.fs_rename = rename_file;
	fs->iface.fs_size = get_size;
}
