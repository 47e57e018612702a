/* SPDX-License-Identifier: BSD-3-Clause */

/* A volume that all of a plug-in's databases on one target share. Any thread may use it. */

#ifndef SODE_STORE_MOUNT_H
#define SODE_STORE_MOUNT_H

#include <stdbool.h>

#include "sode/sode.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sode_store {
	struct sode_conn *conn;
	/* It becomes NULL as the process exits, so do not keep a copy. */
	struct sode_volume *volume;
	bool read_only;
};

/* Mounts the target, or shares its mount. Returns 0, or a negative errno with `cause` set. */
int sode_store_get(const char *target, bool read_only, struct sode_store **store,
		   const char **cause);
/* The last user unmounts, and gets that result. NULL is allowed. */
int sode_store_put(struct sode_store *store);

/* The lease keeps other processes out, so a lock is within this one. Returns 0, -EBUSY or -ENOMEM.
 */
int sode_store_lock(struct sode_store *store, const char *name);
void sode_store_unlock(struct sode_store *store, const char *name);

#ifdef __cplusplus
}
#endif

#endif
