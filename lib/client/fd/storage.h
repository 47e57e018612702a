/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether a file system keeps a file as plain blocks on its one disk. */

#ifndef SODE_CLIENT_FD_STORAGE_H
#define SODE_CLIENT_FD_STORAGE_H

#include <stdbool.h>

struct sode_storage {
	/* Deduplication may move the file's blocks. */
	bool may_dedupe;
};

/* Returns 0, or a negative errno with the reason: -EXDEV if asking again cannot change that. */
int sode_storage_inspect(int fd, struct sode_storage *storage);

#endif
