/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether a connection's namespace is the disk under a mounted file system. */

#ifndef SODE_CLIENT_FD_DISK_H
#define SODE_CLIENT_FD_DISK_H

#include "sode/sode.h"

/*
 * Proves that the namespace holds the block device `dev`, that its reads see what the kernel has
 * written, and that the target takes maps with holes. `fd` is a file there. The proof lasts as long
 * as the connection and the mount. Until one has succeeded it waits for the target, and it may read
 * the file. After that it only reads sysfs. Any thread but the keeper may call it.
 *
 * Returns 0 with the device's first byte on the namespace in `offset`, or a negative errno with a
 * message that says why not, and what would help: -EXDEV if asking again cannot change that.
 */
int sode_disk_prove(struct sode_conn *conn, int fd, dev_t dev, uint64_t *offset);

#endif
