/* SPDX-License-Identifier: BSD-3-Clause */

#include "wiredtiger/listing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int
sode_wt_listing_add(struct sode_wt_listing *listing, const char *name, size_t len)
{
	char **names = reallocarray(listing->names, listing->count + 1, sizeof(*names));

	listing->names = names ?: listing->names;
	if (names == NULL || (names[listing->count] = strndup(name, len)) == NULL) {
		return ENOMEM;
	}
	return ++listing->count == listing->most ? EOVERFLOW : 0;
}

static int
free_list(WT_FILE_SYSTEM *iface, WT_SESSION *session, char **names, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		free(names[i]);
	}
	free(names);
	return 0;
}

static int
list(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *directory, const char *prefix,
     uint32_t most, char ***names, uint32_t *count)
{
	struct sode_wt_fs *fs = (struct sode_wt_fs *)iface;
	struct sode_wt_listing listing = {.most = most};
	int rc = fs->list(fs, session, directory, prefix ?: "", &listing);

	if (rc != 0 && rc != EOVERFLOW) {
		free_list(iface, session, listing.names, listing.count);
		return rc;
	}
	*names = listing.names;
	*count = listing.count;
	return 0;
}

static int
list_all(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *directory, const char *prefix,
	 char ***names, uint32_t *count)
{
	return list(iface, session, directory, prefix, UINT32_MAX, names, count);
}

static int
list_one(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *directory, const char *prefix,
	 char ***names, uint32_t *count)
{
	return list(iface, session, directory, prefix, 1, names, count);
}

void
sode_wt_listing_init(WT_FILE_SYSTEM *iface)
{
	iface->fs_directory_list = list_all;
	iface->fs_directory_list_single = list_one;
	iface->fs_directory_list_free = free_list;
}
