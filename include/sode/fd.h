/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * Chains, pulls and scans on ordinary files, given by descriptor. sode.h has the conventions.
 *
 * The host reads such a file through the kernel. The device reads its blocks, which is right only
 * while nothing changes them. So it gets a file on ext4 or XFS, on the disk that the target serves,
 * for as long as something guards the file. All else runs on the host, to the same result, even
 * under the placement "device". A request's `device_hops` tells what happened, and
 * sode_fd_get_info() why.
 */

#ifndef SODE_FD_H
#define SODE_FD_H

#include "sode.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Make a connection that has no target. It runs every program on the host, on files from
 * sode_open_fd(). A call that needs a target fails on it with -ENOTCONN.
 */
int sode_connect_none(struct sode_conn **conn);

/**
 * The caller vouches that, until the file is closed, only calls on this handle change it, and that
 * nothing defragments or deduplicates it. If that is untrue, requests may see other files' bytes.
 */
#define SODE_FD_VOUCHED (1U << 0)
/** Take no kernel lease. Under one, another's open(2) for writing with O_NONBLOCK fails once. */
#define SODE_FD_NO_LEASE (1U << 1)

struct sode_fd_opts {
	size_t size;
	/** SODE_FD_* */
	uint64_t flags;
	/** What messages call the file. The default is its path. */
	const char *name;
};

/**
 * Make a file of a descriptor, which must be of a regular file that is open for reading. It does
 * what sode_fd_settle() does.
 *
 * The descriptor is duplicated, so the caller may close its own, but must not change its status
 * flags. The host uses O_DIRECT if it does, at any alignment. sode_pwrite(), sode_truncate() and
 * scans that write need O_RDWR without O_APPEND, or they fail with -EROFS. Those calls,
 * sode_pread() and sode_sync() may fail as the system calls do. A request's files must all be
 * descriptors, or none.
 *
 * As any close(2) of a file does, settling it and sode_close() may drop the process's POSIX record
 * locks on it. Locks from flock(2) and F_OFD_SETLK stay.
 *
 * \return 0, also if the device cannot have the file; -EBADF; -EINVAL if it is not a regular file;
 * or -EMFILE.
 */
int sode_open_fd(struct sode_conn *conn, int fd, const struct sode_fd_opts *opts,
		 struct sode_file **file);

/**
 * Give the file to the device now, if it can have it: guard it, write its dirty pages out and map
 * its blocks. After a change, libsode does this by itself once the file is in use and quiet.
 *
 * \return 0, whichever side has the file; or -EINVAL if that is not from sode_open_fd().
 */
int sode_fd_settle(struct sode_file *file);

/** What keeps a file stable. */
enum sode_fd_guard {
	/** Nothing, or the device cannot have it anyway. It runs on the host. */
	SODE_FD_GUARD_NONE,
	/** A kernel lease, which libsode gives up as soon as anyone opens the file for writing. */
	SODE_FD_GUARD_LEASE,
	/** The attribute that `chattr +i` sets. */
	SODE_FD_GUARD_IMMUTABLE,
	SODE_FD_GUARD_VOUCHED,
};

struct sode_fd_info {
	size_t size;
	/** An enum sode_fd_guard. With any but the first, the device may run requests. */
	uint32_t guard;
	/** Non-zero if the host reads with O_DIRECT, and zero if through the page cache. */
	uint32_t direct;
	/** With a guard: the map's extents, and the bytes of them that read as zeros. */
	uint64_t extents;
	uint64_t hole_bytes;
	/** With a guard: where on the namespace the file system starts. */
	uint64_t partition_offset;
	/** How often the file was checked after the device had read it, and a sampled total time.
	 */
	uint64_t checks;
	uint64_t check_ns;
	/** With no guard: why, and what would help. Otherwise it is empty. */
	char reason[512];
	/** Non-zero if the reason is this handle's own writes, and so will pass by itself. */
	uint64_t settling;
};

/**
 * Tell which path the file takes now. Asking counts as a use of the file.
 *
 * \return 0, or -EINVAL as sode_fd_settle() does.
 */
int sode_fd_get_info(struct sode_file *file, struct sode_fd_info *info);

#ifdef __cplusplus
}
#endif

#endif
