/* SPDX-License-Identifier: BSD-3-Clause */

/* A directory's entries, as WiredTiger takes them. */

#ifndef SODE_WIREDTIGER_LISTING_H
#define SODE_WIREDTIGER_LISTING_H

#include "wiredtiger/plug_in.h"

struct sode_wt_listing {
	uint32_t most;
	uint32_t count;
	char **names;
};

/* Returns 0, ENOMEM, or EOVERFLOW if that was the last that is wanted. */
int sode_wt_listing_add(struct sode_wt_listing *listing, const char *name, size_t len);

/* Sets the methods that list, which use the file system's `list`. */
void sode_wt_listing_init(WT_FILE_SYSTEM *iface);

#endif
