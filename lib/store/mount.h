/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A connection that all of a plug-in's databases on one target share: with its volume, or for
 * databases in ordinary directories, without. Any thread may use it.
 */

#ifndef SODE_STORE_MOUNT_H
#define SODE_STORE_MOUNT_H

#include <stdbool.h>

#include "sode/fd.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sode_store {
	struct sode_conn *conn;
	/* NULL for ordinary files. It becomes NULL as the process exits, so do not keep a copy. */
	struct sode_volume *volume;
	bool read_only;
	/* NULL, or why `conn` has no target. */
	const char *absent;
};

/* Mounts the target, or shares its mount. Returns 0, or a negative errno with `cause` set. */
int sode_store_get(const char *target, bool read_only, struct sode_store **store,
		   const char **cause);
/*
 * The same for ordinary files: it mounts nothing. A target that cannot be had is no failure. The
 * store then has `absent` set and is not shared, so that the next caller tries again.
 */
int sode_store_get_files(const char *target, struct sode_store **store, const char **cause);
/* The last user unmounts, and gets that result. NULL is allowed. */
int sode_store_put(struct sode_store *store);

/* Whether the device may read a file from sode_open_fd() now. If not, `info->reason` says why. */
bool sode_store_on_device(const struct sode_store *store, struct sode_file *file,
			  struct sode_fd_info *info);

/* The lease keeps other processes out, so a lock is within this one. Returns 0, -EBUSY or -ENOMEM.
 */
int sode_store_lock(struct sode_store *store, const char *name);
void sode_store_unlock(struct sode_store *store, const char *name);

#ifdef __cplusplus
}
#endif

#endif
