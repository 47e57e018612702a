/* SPDX-License-Identifier: BSD-3-Clause */

/* Giving a file to the device: take a guard, and only then prove the disk, flush and map. */

#include "client/conn.h"
#include "client/fd/disk.h"
#include "client/fd/fd.h"
#include "client/fd/fiemap.h"
#include "client/fd/guard.h"
#include "client/fd/storage.h"
#include "client/reactor.h"

static int
guard(struct sode_fd *fd)
{
	struct sode_storage storage;
	int rc = sode_storage_inspect(fd->number, &storage);

	if (!fd->file->conn->has_target) {
		return rc == 0 ? sode_fail(-EXDEV, "there is no target")
			       : sode_fail(-EXDEV, "%s. Besides, there is no target",
					   sode_last_error());
	}
	return rc ?: sode_guard_take(fd);
}

static int
map_guarded(struct sode_fd *fd, struct sode_extent_map **map)
{
	struct sode_storage storage;
	struct stat status;
	uint64_t offset;
	int rc;

	if (fstat(fd->number, &status) != 0) {
		return sode_fail(-EIO, "it could not be inspected: %m");
	}
	/* It is inspected again, since until now it could change where it keeps its data. */
	if ((rc = sode_storage_inspect(fd->number, &storage)) != 0 ||
	    (rc = sode_disk_prove(fd->file->conn, fd->number, status.st_dev, &offset)) != 0 ||
	    (rc = sode_fiemap_read(fd->number, offset, (uint64_t)status.st_size, map)) != 0) {
		return rc;
	}
	/* Deduplication breaks no lease. */
	if (fd->guard == SODE_FD_GUARD_LEASE) {
		fd->may_move = storage.may_dedupe;
	}
	fd->partition_offset = offset;
	if (!sode_extent_map_is_valid(*map, fd->file->conn->capacity)) {
		return sode_fail(-ERANGE,
				 "it has blocks past the end of the namespace: if the disk "
				 "has grown, restart the target and connect again");
	}
	return sode_guard_accept(fd, *map);
}

/* With the lock held. */
static void
install(struct sode_fd *fd, struct sode_extent_map *map)
{
	sode_map_source_invalidate(&fd->source);
	map->version = fd->source.version;
	sode_extent_map_put(fd->map);
	fd->map = sode_extent_map_get(map);
	fd->size = map->size;
	fd->hole_bytes = sode_extent_map_hole_bytes(map);
}

static int
fail_changing(void)
{
	return sode_fail(-EAGAIN, "it is being written");
}

static bool
settle(struct sode_fd *fd)
{
	struct sode_extent_map *map = NULL;
	uint64_t changes;
	int rc;

	sode_fd_follow_size(fd);
	pthread_mutex_lock(&fd->lock);
	changes = fd->changes;
	rc = fd->writers > 0 ? fail_changing() : 0;
	pthread_mutex_unlock(&fd->lock);
	if (rc == 0 && (rc = guard(fd)) == 0) {
		rc = map_guarded(fd, &map);
	}

	pthread_mutex_lock(&fd->lock);
	fd->settling = fd->writable && rc != -EXDEV && (fd->writers > 0 || fd->changes != changes);
	if (rc == 0 && fd->changes != changes) {
		rc = fail_changing();
	}
	if (rc == 0) {
		install(fd, map);
	} else {
		sode_fd_unsettle(fd, sode_last_error());
		fd->hopeless = rc == -EXDEV;
	}
	pthread_mutex_unlock(&fd->lock);
	sode_extent_map_put(map);
	return rc == 0;
}

bool
sode_fd_try_settle(struct sode_fd *fd)
{
	bool settled;

	sode_reactor_lock(&fd->settle_lock);
	fd->wanted = false;
	settled = fd->guard != SODE_FD_GUARD_NONE || (!fd->hopeless && settle(fd));
	pthread_mutex_unlock(&fd->settle_lock);
	return settled;
}
