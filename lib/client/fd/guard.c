/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/fd/guard.h"

#include "client/fd/fiemap.h"
#include "client/fd/watch.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

#define OPENED "it was opened for writing, which ended the lease"
#define MOVED "its blocks have moved"
#define OTHER_GUARDS "make it immutable with chattr +i, or vouch for it"

/* Twice the longest tick of the clock that stamps files. */
#define TICK_NS 20000000LL

static int64_t
ns_of(int64_t seconds, int64_t nanoseconds)
{
	return seconds * (int64_t)SPDK_SEC_TO_NSEC + nanoseconds;
}

static int64_t
ctime_of(const struct statx *status)
{
	return ns_of(status->stx_ctime.tv_sec, status->stx_ctime.tv_nsec);
}

static bool
is_immutable(const struct sode_fd *fd, struct statx *status)
{
	return statx(fd->number, "", AT_EMPTY_PATH, STATX_CTIME | STATX_SIZE, status) == 0 &&
	       (status->stx_attributes & STATX_ATTR_IMMUTABLE);
}

/* Waits until a change could no longer get the same stamp. Small ext4 inodes keep only seconds. */
static void
outwait(int64_t ctime_ns)
{
	int64_t grain = TICK_NS + (ctime_ns % SPDK_SEC_TO_NSEC == 0 ? SPDK_SEC_TO_NSEC : 0);
	struct timespec now;

	while (clock_gettime(CLOCK_REALTIME, &now) == 0 &&
	       llabs(ns_of(now.tv_sec, now.tv_nsec) - ctime_ns) < grain) {
		usleep(TICK_NS / 8000);
	}
}

static int
fail_lease(const struct sode_fd *fd, int rc)
{
	if (rc == -EAGAIN) {
		return sode_fail(
			rc, "%s open for writing, so the kernel grants no lease: %s, " OTHER_GUARDS,
			fd->writable ? "the descriptor is" : "a process has it",
			fd->writable ? "open it read-only" : "close it there");
	}
	if (rc == -EACCES) {
		return sode_fail(rc, "a lease needs the file's owner or CAP_LEASE: run as the "
				     "owner, " OTHER_GUARDS);
	}
	return sode_fail(rc, "no lease could be taken (%s): " OTHER_GUARDS, spdk_strerror(-rc));
}

/* The lease is on a descriptor of our own, so the caller's signals and leases are left alone. */
static int
take_lease(struct sode_fd *fd)
{
	struct f_owner_ex owner = {.type = F_OWNER_TID};
	int rc = sode_watch_get_thread(&owner.pid);

	if (rc != 0) {
		return rc;
	}
	if (fd->lease_number < 0 &&
	    (fd->lease_number = sode_fd_reopen(fd, O_RDONLY | O_NONBLOCK)) < 0) {
		return fail_lease(fd, -errno);
	}
	/* The kernel forgets the owner and the signal with each lease. */
	pthread_mutex_lock(&fd->lock);
	if (fcntl(fd->lease_number, F_SETOWN_EX, &owner) != 0 ||
	    fcntl(fd->lease_number, F_SETSIG, SODE_WATCH_SIGNAL) != 0 ||
	    fcntl(fd->lease_number, F_SETLEASE, F_RDLCK) != 0) {
		rc = -errno;
	} else {
		fd->guard = SODE_FD_GUARD_LEASE;
	}
	pthread_mutex_unlock(&fd->lock);
	return rc != 0 ? fail_lease(fd, rc) : 0;
}

/* Only a lease can tell, so this is false if none may be had. */
static bool
has_writer(struct sode_fd *fd)
{
	int rc = fd->flags & SODE_FD_NO_LEASE ? -EPERM : take_lease(fd);

	pthread_mutex_lock(&fd->lock);
	sode_guard_drop(fd);
	pthread_mutex_unlock(&fd->lock);
	return rc == -EAGAIN || fd->writable;
}

/*
 * The attribute can be cleared and set again, and XFS lets a descriptor that is older than it
 * write. Either moves ctime first. A write that has moved it already holds up a read. But such a
 * descriptor can also defragment the file, which leaves ctime alone.
 */
static int
take_immutable(struct sode_fd *fd, int64_t ctime_ns)
{
	struct statx later;
	uint8_t byte;

	fd->may_move = has_writer(fd);
	outwait(ctime_ns);
	if (sode_fd_pread(fd, &byte, 1, 0) < 0) {
		return -EIO;
	}
	if (!is_immutable(fd, &later) || ctime_of(&later) != ctime_ns) {
		return sode_fail(-EAGAIN, "it is changing, although it is marked immutable");
	}
	fd->ctime_ns = ctime_ns;
	fd->guard = SODE_FD_GUARD_IMMUTABLE;
	return 0;
}

int
sode_guard_take(struct sode_fd *fd)
{
	struct statx status;

	if (fd->flags & SODE_FD_VOUCHED) {
		fd->guard = SODE_FD_GUARD_VOUCHED;
		return 0;
	}
	if (is_immutable(fd, &status)) {
		return take_immutable(fd, ctime_of(&status));
	}
	if (fd->flags & SODE_FD_NO_LEASE) {
		return sode_fail(-EPERM, "it is to have no lease: " OTHER_GUARDS);
	}
	return take_lease(fd);
}

int
sode_guard_accept(const struct sode_fd *fd, const struct sode_extent_map *map)
{
	bool leased = fd->guard == SODE_FD_GUARD_LEASE;

	if (!fd->may_move || map->count <= SODE_FIEMAP_MAX_COMPARED) {
		return 0;
	}
	return sode_fail(
		-E2BIG, "it has %u extents, but %s the limit is %u: %s", map->count,
		leased ? "under a lease on XFS" : "while a process has it open for writing",
		SODE_FIEMAP_MAX_COMPARED, leased ? "copy it, " OTHER_GUARDS : "close it there");
}

/* The kernel takes a lease away from a process that was stopped for long, so it must be asked. */
static bool
has_lease(const struct sode_fd *fd)
{
	return fcntl(fd->lease_number, F_GETLEASE) == F_RDLCK;
}

static bool
has_moved(const struct sode_fd *fd, const struct sode_extent_map *map)
{
	return fd->may_move && !sode_fiemap_agrees(fd->number, fd->partition_offset, map);
}

/* XFS truncates by setting the size, freeing the blocks, and only then moving ctime. */
static const char *
test_immutable(const struct sode_fd *fd, const struct sode_extent_map *map)
{
	struct statx status;

	if (has_moved(fd, map)) {
		return MOVED;
	}
	return is_immutable(fd, &status) && ctime_of(&status) == fd->ctime_ns &&
			       status.stx_size == map->size
		       ? NULL
		       : "it has changed, although it was marked immutable";
}

/* O_RDONLY | O_TRUNC breaks no lease. Whatever could bring the size back does, so that is last. */
static const char *
test_lease(const struct sode_fd *fd, const struct sode_extent_map *map)
{
	struct stat status;

	if (fstat(fd->number, &status) != 0 || (uint64_t)status.st_size != map->size) {
		return "its size has changed";
	}
	if (has_moved(fd, map)) {
		return MOVED;
	}
	return has_lease(fd) ? NULL : OPENED;
}

const char *
sode_guard_test(const struct sode_fd *fd, const struct sode_extent_map *map)
{
	switch (fd->guard) {
	case SODE_FD_GUARD_VOUCHED:
		return NULL;
	case SODE_FD_GUARD_IMMUTABLE:
		return test_immutable(fd, map);
	case SODE_FD_GUARD_LEASE:
		return test_lease(fd, map);
	default:
		return "it has changed";
	}
}

void
sode_guard_drop(struct sode_fd *fd)
{
	if (atomic_exchange(&fd->guard, SODE_FD_GUARD_NONE) == SODE_FD_GUARD_LEASE) {
		fcntl(fd->lease_number, F_SETLEASE, F_UNLCK);
	}
}

void
sode_guard_yield(struct sode_fd *fd)
{
	pthread_mutex_lock(&fd->lock);
	if (fd->guard == SODE_FD_GUARD_LEASE && !has_lease(fd)) {
		sode_fd_unsettle(fd, OPENED);
	}
	pthread_mutex_unlock(&fd->lock);
}
