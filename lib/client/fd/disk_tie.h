/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A connection that has proved its disk is tied to it. Its maps then name that disk, so that no
 * other takes them, and it reconnects to no other.
 */

#ifndef SODE_CLIENT_FD_DISK_TIE_H
#define SODE_CLIENT_FD_DISK_TIE_H

#include <stdatomic.h>

#include "resubmit/disk_wire.h"
#include "spdk/uuid.h"

struct sode_conn;

/* What a target says that it serves. */
struct sode_served {
	struct sode_wire_disk disk;
	/* The namespace's, or zeros if it has none. */
	struct spdk_uuid uuid;
};

/* Shared by all threads. */
struct sode_disk_tie {
	/* 0 until the first proof. It and `served` are set once, under the keeper's lock. */
	_Atomic uint64_t id;
	struct sode_served served;
	/* The kernel's number for the NVMe disk whose reads were seen to reach the target, or 0. */
	_Atomic uint64_t mounted_diskseq;
};

/* What the connection is tied to, or else what its target serves now. */
int sode_disk_served(struct sode_conn *conn, struct sode_served *served);

/* Has the disk `id` count NVMe's reads at an address, and gives its count so far. */
int sode_disk_watch(struct sode_conn *conn, uint64_t id, uint64_t address, uint32_t *reads);

/* Fails with -EAGAIN if the target no longer serves the disk `id`. */
int sode_disk_tie(struct sode_conn *conn, uint64_t id);

/* On the keeper, whose link has just joined a target with these flags in its greeting. */
int sode_disk_check_tie(struct sode_conn *conn, uint32_t hello_flags);

#endif
