/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A lookup's way down one B-tree. The first page that WiredTiger's cache lacks starts a chain,
 * whose pages then serve the reads below it. A lookup in an LSM tree or a table makes one for each
 * file.
 */

#ifndef SODE_WIREDTIGER_DESCENT_H
#define SODE_WIREDTIGER_DESCENT_H

#include "wiredtiger/plug_in.h"

/* sode_pread(), which is part of a descent if this thread's cursor is making one. */
ssize_t sode_wt_read(struct sode_wt_file *file, WT_SESSION *session, uint64_t offset, size_t len,
		     void *buf);

#endif
