/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A file system never sees keys. So the methods of a connection, its sessions and their cursors are
 * replaced with ones that note the key for the reads that follow, and then call WiredTiger's own.
 */

#ifndef SODE_WIREDTIGER_CURSOR_H
#define SODE_WIREDTIGER_CURSOR_H

#include <stdbool.h>
#include <wiredtiger.h>

#include "bpf/wiredtiger_search.h"

/* The cursor's call that is in progress on a thread. */
struct sode_wt_lookup {
	/* NULL between calls. */
	WT_SESSION *session;
	/* Whether it has made a read. */
	bool missed;
	bool has_key;
	/* How many more calls get their keys noted. So a warm cache does not pay for it. */
	uint32_t keys_wanted;
	/* Its key is the cursor's. */
	struct sode_wt_search search;
};

extern __thread struct sode_wt_lookup sode_wt_lookup;

void sode_wt_watch(WT_CONNECTION *connection);

#endif
