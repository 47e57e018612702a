/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Shows that the kernel's reads of a file arrive at this very target. Identifiers cannot, since two
 * targets that were started from one config have the same. It needs no privilege.
 */

#ifndef SODE_CLIENT_FD_DISK_ECHO_H
#define SODE_CLIENT_FD_DISK_ECHO_H

#include "sode/sode.h"

/*
 * `fd` is a file on a file system that should begin at byte `start` of the disk `id`. Returns 0;
 * -EXDEV if the reads go elsewhere; or another negative errno if this file cannot show it now.
 */
int sode_disk_echo(struct sode_conn *conn, uint64_t id, int fd, uint64_t start);

#endif
