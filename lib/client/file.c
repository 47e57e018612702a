/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls on a file of any kind. But for a descriptor, reading goes through the map. */

#include "client/conn.h"
#include "client/fd/fd.h"
#include "client/handles.h"
#include "client/transfer.h"
#include "client/zone_append.h"
#include "client/zone_file.h"
#include "spdk/nvme_spec.h"
#include "spdk/stdinc.h"
#include "spdk/util.h"
#include "util/error.h"
#include "volume/volume.h"

/* One entry of a cursor holds 32 bits of length. */
#define MAX_READ (1U << 30)

struct sode_file *
sode_file_alloc(struct sode_conn *conn, const char *name)
{
	struct sode_file *file = calloc(1, sizeof(*file) + strlen(name) + 1);

	if (file == NULL) {
		sode_set_error("out of memory");
		return NULL;
	}
	file->conn = conn;
	memcpy(file->name, name, strlen(name) + 1);
	return file;
}

static struct sode_extent_map *
raw_snapshot(struct sode_map_source *source)
{
	return sode_extent_map_get(SPDK_CONTAINEROF(source, struct sode_file, raw_source)->raw_map);
}

int
sode_open_raw(struct sode_conn *conn, uint64_t offset, uint64_t length, struct sode_file **_file)
{
	struct sode_file *file;

	if (conn == NULL || _file == NULL) {
		return sode_fail_null();
	}
	if (!conn->has_target) {
		return sode_conn_fail_lost(conn);
	}
	if (offset > conn->capacity || length > conn->capacity - offset) {
		return sode_fail(-ERANGE,
				 "%s: %" PRIu64 " bytes at offset %" PRIu64
				 " reach past the end of the namespace, at %" PRIu64,
				 conn->name, length, offset, conn->capacity);
	}
	if (conn->zone_size != 0) {
		return sode_zone_file_open(conn, "the file", offset, length, true, _file);
	}
	file = sode_file_alloc(conn, "the file");
	if (file == NULL || (file->raw_map = sode_extent_map_alloc(length > 0)) == NULL) {
		free(file);
		return sode_fail_nomem();
	}
	file->scope = conn->id;
	file->source = &file->raw_source;
	file->source->snapshot = raw_snapshot;
	sode_map_source_invalidate(file->source);
	file->raw_map->version = file->source->version;
	file->raw_map->size = length;
	if (length > 0) {
		file->raw_map->extents[0].address = offset;
	}
	*_file = file;
	return 0;
}

void
sode_close(struct sode_file *file)
{
	if (file == NULL) {
		return;
	}
	if (file->inode != NULL) {
		sode_inode_close(file->inode);
	}
	sode_extent_map_put(file->raw_map);
	sode_zone_file_free(file->zoned);
	sode_fd_free(file->fd);
	free(file);
}

uint64_t
sode_file_size(struct sode_file *file)
{
	if (file->zoned != NULL) {
		return sode_zone_file_size(file);
	}
	if (file->fd != NULL) {
		return sode_fd_follow_size(file->fd);
	}
	return file->inode != NULL ? sode_inode_size(file->inode) : file->raw_map->size;
}

/* The range lies inside the map. */
static int
read_mapped(struct sode_file *file, struct sode_extent_map *map, uint8_t *buf, uint64_t len,
	    uint64_t offset)
{
	struct sode_transfer transfer;
	int rc = 0;

	for (uint64_t at = 0; at < len && rc == 0; at += MAX_READ) {
		struct sode_trail_entry read = {.offset = offset + at,
						.length = (uint32_t)spdk_min(len - at, MAX_READ)};
		struct sode_cursor cursor = {.reads = &read, .maps = &map, .count = 1};

		sode_transfer_reads(&transfer, &cursor, &file->epoch, buf + at);
		rc = sode_pool_transfer(file->conn, &transfer);
	}
	return sode_grant_check(file->conn, file->grant) ?: rc;
}

static int
check_buffer(const struct sode_file *file, const void *buf, size_t len)
{
	if (file == NULL || (buf == NULL && len > 0)) {
		return sode_fail_null();
	}
	if (len > SSIZE_MAX) {
		return sode_fail(-EINVAL, "%s: a length of %zu bytes wraps around", file->name,
				 len);
	}
	return 0;
}

/* Only the target knows if a zone has grown past the end that the read met, or was reset. */
static int
follow_zone(struct sode_file *file, const struct sode_extent_map *map, int rc, bool is_short,
	    bool *holds)
{
	if (rc == -ESTALE || (rc == 0 && is_short)) {
		*holds = rc == 0;
		rc = sode_zone_file_refresh(file);
		*holds &= file->source->version == map->version;
	}
	return rc;
}

ssize_t
sode_pread(struct sode_file *file, void *buf, size_t len, uint64_t offset)
{
	int rc = check_buffer(file, buf, len);

	if (rc != 0 || len == 0) {
		return rc;
	}
	if (file->fd != NULL) {
		return sode_fd_pread(file->fd, buf, len, offset);
	}
	for (int attempt = 0; attempt <= SODE_MAX_RETRIES; attempt++) {
		struct sode_extent_map *map = file->source->snapshot(file->source);
		uint64_t count;
		bool holds;

		if (map == NULL) {
			return sode_fail_nomem();
		}
		count = offset < map->size ? spdk_min(len, map->size - offset) : 0;
		rc = read_mapped(file, map, buf, count, offset);
		holds = sode_map_source_holds(file->source, map);
		if (file->zoned != NULL) {
			rc = follow_zone(file, map, rc, count < len && attempt == 0, &holds);
		}
		sode_extent_map_put(map);
		if (rc == 0 && holds) {
			return (ssize_t)count;
		}
		/* The blocks may have been another file's by the time that they were read. */
		memset(buf, 0, count);
		if (rc != 0) {
			return rc;
		}
	}
	return sode_fail(-ESTALE, "%s was truncated during each of %d tries to read it", file->name,
			 SODE_MAX_RETRIES + 1);
}

int
sode_file_check_writable(const struct sode_file *file)
{
	if (file == NULL) {
		return sode_fail_null();
	}
	if (file->fd != NULL) {
		return file->fd->writable
			       ? 0
			       : sode_fail(-EROFS,
					   "%s must be open with O_RDWR, and without O_APPEND",
					   file->name);
	}
	return file->inode != NULL || sode_file_is_zone(file)
		       ? 0
		       : sode_fail(-EROFS, "a raw range is read-only");
}

/* An inode does not know which name it was opened by. */
int
sode_file_name_failure(const struct sode_file *file, int rc)
{
	return rc == -EFBIG || rc == -ENOSPC
		       ? sode_fail(rc, "%s: %s", file->name, sode_last_error())
		       : rc;
}

int
sode_file_fail_extents(const struct sode_file *file, const struct sode_extent_map *map)
{
	return sode_fail(-E2BIG,
			 "%s has %u extents, but the device takes %u: copy the file, or use "
			 "the placement 'auto'",
			 file->name, map->count, SODE_MAX_EXTENTS);
}

ssize_t
sode_pwrite(struct sode_file *file, const void *buf, size_t len, uint64_t offset)
{
	int rc;

	if ((rc = check_buffer(file, buf, len)) != 0 ||
	    (rc = sode_file_check_writable(file)) != 0) {
		return rc;
	}
	if (file->fd != NULL) {
		return sode_fd_pwrite(file->fd, buf, len, offset);
	}
	if (sode_file_is_zone(file)) {
		offset = sode_zone_exactly(offset);
		rc = sode_append_run(file->conn, sode_zone_file_number(file), buf, len, &offset);
	} else {
		rc = sode_file_name_failure(file, sode_inode_write(file->inode, buf, len, offset));
	}
	return rc != 0 ? rc : (ssize_t)len;
}

int
sode_truncate(struct sode_file *file, uint64_t size)
{
	int rc = sode_file_check_writable(file);

	if (sode_file_is_zone(file)) {
		return sode_fail(-ENOTSUP, "%s cannot be truncated: reset it", file->name);
	}
	if (rc == 0 && file->fd != NULL) {
		return sode_fd_truncate(file->fd, size);
	}
	return rc != 0 ? rc : sode_file_name_failure(file, sode_inode_truncate(file->inode, size));
}

int
sode_sync(struct sode_file *file)
{
	struct sode_transfer transfer;

	if (file == NULL) {
		return sode_fail_null();
	}
	if (sode_file_is_zone(file)) {
		sode_transfer_command(
			&transfer, &(struct sode_wire_cmd){.opcode = SPDK_NVME_OPC_FLUSH}, NULL, 0);
		return sode_zone_send(file->conn, &transfer, file->name);
	}
	if (file->fd != NULL) {
		return sode_fd_sync(file->fd);
	}
	return file->inode != NULL ? sode_inode_sync(file->inode) : 0;
}
