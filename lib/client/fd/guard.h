/* SPDX-License-Identifier: BSD-3-Clause */

/* What keeps a file's bytes where its map says. docs/files.md has the argument for each guard. */

#ifndef SODE_CLIENT_FD_GUARD_H
#define SODE_CLIENT_FD_GUARD_H

#include "client/fd/fd.h"

/*
 * Sets `fd->guard`, which was none. Any later change to the file then shows in `fd->changes` or to
 * sode_guard_test(). Returns 0, or a negative errno with a message that says what would help.
 */
int sode_guard_take(struct sode_fd *fd);

/* Returns 0 if the guard can cover this map, or as sode_guard_take() does. */
int sode_guard_accept(const struct sode_fd *fd, const struct sode_extent_map *map);

/* Returns NULL if the file is as it was when it was guarded and mapped, or else what happened. */
const char *sode_guard_test(const struct sode_fd *fd, const struct sode_extent_map *map);

/* With the lock held, and no map that holds. */
void sode_guard_drop(struct sode_fd *fd);

/* On the watcher: lets go of a lease that a writer is waiting for. */
void sode_guard_yield(struct sode_fd *fd);

#endif
