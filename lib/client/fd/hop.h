/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps of a chain that differ when its files are descriptors. op.c takes them in turn. */

#ifndef SODE_CLIENT_FD_HOP_H
#define SODE_CLIENT_FD_HOP_H

#include "client/fd/fd.h"
#include "client/op.h"

/* Before an attempt takes its maps. Returns 0 or -ENOMEM. */
int sode_fd_hop_start(struct sode_op *op);

/* Before a hop is placed: keeps the attempt to the host if it must. Returns 0 or -ENOSYS. */
int sode_fd_hop_narrow(struct sode_op *op);

/* Whether the hop is the host's if the page cache has its data. */
bool sode_fd_hop_prefers_cache(const struct sode_op *op);

/* For a hop whose reads are planned. Each starts the op's transfer, the first only if it says so.
 */
bool sode_fd_hop_take_cached(struct sode_op *op);
void sode_fd_hop_read(struct sode_op *op);

/* The page cache lacked the data, and the hop goes to the device. */
void sode_fd_hop_leave(struct sode_op *op);

/* The host's reads have ended. */
void sode_fd_hop_hear(struct sode_op *op);

/* Whether the device's reply can be trusted. */
bool sode_fd_hop_check(const struct sode_op *op);

#endif
