/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A file that was given as a descriptor. docs/files.md says when the device may have one.
 *
 *   file.c     opens and closes it, and keeps its map
 *   settle.c   gives it to the device
 *   storage.c  knows if its blocks are its bytes
 *   disk.c     proves that the namespace has those blocks
 *   guard.c    keeps it stable, and checks that it was
 *   fiemap.c   maps it
 *   watch.c    the threads that give up leases, and settle files that have gone quiet
 *   io.c       reads and writes it for the blocking calls
 *   ring.c     reads it for a queue
 *   hop.c      is a chain's part in all that
 */

#ifndef SODE_CLIENT_FD_FD_H
#define SODE_CLIENT_FD_FD_H

#include <pthread.h>

#include "client/handles.h"
#include "sode/fd.h"
#include "util/clock.h"

struct sode_fd {
	/* Constant. */
	struct sode_file *file;
	int number;
	/* SODE_FD_* */
	uint64_t flags;
	bool writable;
	bool direct;
	/* What O_DIRECT needs of offsets and lengths, and of addresses. Without it, both are 1. */
	uint32_t align;
	uint32_t memory_align;
	struct sode_map_source source;

	/* What sode_guard_holds() goes by. They change only while no map of the device's holds. */
	_Atomic enum sode_fd_guard guard;
	_Atomic int64_t ctime_ns;
	_Atomic uint64_t partition_offset;
	/* Its blocks may move without breaking the guard, so each check maps it again. */
	atomic_bool may_move;
	/* The file opened again, for the lease and for unaligned writes. Each is -1 until needed.
	 */
	atomic_int lease_number;
	atomic_int buffered_number;

	/* Guards the group below. It is never held across I/O. */
	pthread_mutex_t lock;
	/* NULL if it is yet to be made, for the host alone and of `size` bytes. */
	struct sode_extent_map *map;
	uint64_t size;
	uint64_t hole_bytes;
	/* The calls that are changing it now. */
	uint32_t writers;
	/* One of them has it to itself, or is waiting for the others to end. */
	bool has_sole_writer;
	pthread_cond_t writers_changed;
	/* Rises whenever it is taken from the device, or kept from it. */
	_Atomic uint64_t changes;
	/* As in struct sode_fd_info. */
	bool settling;
	char reason[sizeof(((struct sode_fd_info *)NULL)->reason)];

	/* Held for the whole of a settling. */
	pthread_mutex_t settle_lock;
	/* No later settling would give it to the device. */
	atomic_bool hopeless;
	/* A request has found it on the host since the last settling. */
	atomic_bool wanted;

	_Atomic uint64_t checks;
	_Atomic uint64_t check_ns;

	/* watch.c's. */
	TAILQ_ENTRY(sode_fd) link;
	bool watched;
	uint64_t last_seen;
	uint32_t rounds_to_wait;
};

/* file.c */

void sode_fd_free(struct sode_fd *fd);

/* Sets the message from `rc`, a negative errno of a system call that was to `verb` the file. */
int sode_fd_fail(const struct sode_fd *fd, int rc, const char *verb);

/* Opens the file again, as open(2) does. */
int sode_fd_reopen(const struct sode_fd *fd, int flags);

/* With the lock held: no map holds any longer, the guard is given up, and the host has the file. */
void sode_fd_unsettle(struct sode_fd *fd, const char *reason);

/* Returns the size as the kernel has it now, and makes the map agree. */
uint64_t sode_fd_follow_size(struct sode_fd *fd);

/* Whatever changes the file goes between these. They may overlap on several threads. */
void sode_fd_begin_write(struct sode_fd *fd);
void sode_fd_end_write(struct sode_fd *fd);
/* The same for a change that must not overlap with this handle's others. */
void sode_fd_begin_sole_write(struct sode_fd *fd);
void sode_fd_end_sole_write(struct sode_fd *fd);

/*
 * Call once the device has read through `map`, and before trusting what it said. If this returns
 * false, what it read may be anyone's, and the work must be done again on the host.
 */
bool sode_fd_check(struct sode_fd *fd, const struct sode_extent_map *map,
		   const struct sode_clock *clock);

/* For work that the device cannot have. Returns 0, or -ENOSYS if only that has its helpers. */
int sode_fd_check_host_can_run(struct sode_fd *fd, const struct sode_program *program);

/* Whether a request with this map may try the device. If not, the file counts as wanted. */
static inline bool
sode_fd_allows_device(struct sode_fd *fd, const struct sode_extent_map *map)
{
	if (!map->host_only && sode_map_source_holds(&fd->source, map)) {
		return true;
	}
	if (!atomic_load_explicit(&fd->wanted, memory_order_relaxed)) {
		fd->wanted = true;
	}
	return false;
}

/* settle.c: returns whether the device has the file afterwards. */
bool sode_fd_try_settle(struct sode_fd *fd);

/* io.c: each is as the public call of its name. */
ssize_t sode_fd_pread(struct sode_fd *fd, void *buf, size_t len, uint64_t offset);
ssize_t sode_fd_pwrite(struct sode_fd *fd, const void *buf, size_t len, uint64_t offset);
int sode_fd_truncate(struct sode_fd *fd, uint64_t size);
int sode_fd_sync(struct sode_fd *fd);
/* Writes all of the bytes, within a write that has begun. A failure has its message. */
int sode_fd_store(struct sode_fd *fd, const uint8_t *data, size_t len, uint64_t offset);

#endif
