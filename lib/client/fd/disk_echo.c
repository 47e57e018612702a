/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/fd/disk_echo.h"

#include <linux/fiemap.h>
#include <linux/fs.h>

#include "client/conn.h"
#include "spdk/util.h"

/* Each round reads one block a random number of times, so that others' reads cannot pass for it. */
#define ROUNDS 6
#define MOST_READS 4
/* Those can spoil a count, though. */
#define TRIES 4

#define EXTENTS 32
#define PLAIN_FLAGS (FIEMAP_EXTENT_LAST | FIEMAP_EXTENT_MERGED | FIEMAP_EXTENT_SHARED)

struct echo {
	struct sode_conn *conn;
	uint64_t id;
	uint64_t start;
	/* The file, with O_DIRECT. */
	int fd;
	/* A run of its written blocks. */
	uint64_t offset;
	uint64_t address;
	uint32_t blocks;
	/* The target has counted some read. */
	bool heard;
};

static int
find_blocks(struct echo *echo)
{
	union {
		struct fiemap map;
		uint8_t room[sizeof(struct fiemap) + EXTENTS * sizeof(struct fiemap_extent)];
	} query = {};
	struct stat st;

	query.map.fm_length = FIEMAP_MAX_OFFSET;
	query.map.fm_flags = FIEMAP_FLAG_SYNC;
	query.map.fm_extent_count = EXTENTS;
	if (ioctl(echo->fd, FS_IOC_FIEMAP, &query) != 0 || fstat(echo->fd, &st) != 0) {
		return sode_fail(-EIO, "cannot map the file, to prove its disk: %m");
	}
	for (uint32_t i = 0; i < query.map.fm_mapped_extents; i++) {
		const struct fiemap_extent *extent = &query.map.fm_extents[i];

		if (!(extent->fe_flags & ~PLAIN_FLAGS) &&
		    extent->fe_logical < (uint64_t)st.st_size) {
			uint64_t len = spdk_min(extent->fe_length, st.st_size - extent->fe_logical);

			echo->offset = extent->fe_logical;
			echo->address = echo->start + extent->fe_physical;
			echo->blocks =
				spdk_min(SPDK_CEIL_DIV(len, echo->conn->block_size), UINT32_MAX);
			return 0;
		}
	}
	return sode_fail(-EAGAIN, "the file has no written block by which to prove its disk");
}

/* Returns -EAGAIN, with no message, if a count is wrong. */
static int
try_block(struct echo *echo, uint32_t block)
{
	_Alignas(4096) uint8_t buffer[4096];
	uint32_t size = echo->conn->block_size, before, after;
	uint64_t at = (uint64_t)block * size;
	int rc = sode_disk_watch(echo->conn, echo->id, echo->address + at, &before);

	for (int round = 0; round < ROUNDS && rc == 0; round++, before = after) {
		uint32_t reads = 1 + arc4random_uniform(MOST_READS);

		for (uint32_t i = 0; i < reads; i++) {
			if (pread(echo->fd, buffer, size, (off_t)(echo->offset + at)) < 0) {
				return sode_fail(-EIO,
						 "cannot read the file, to prove its disk: %m");
			}
		}
		if ((rc = sode_disk_watch(echo->conn, echo->id, echo->address + at, &after)) != 0) {
			return rc;
		}
		echo->heard |= after != before;
		rc = after - before == reads ? 0 : -EAGAIN;
	}
	return rc;
}

static int
try_blocks(struct echo *echo)
{
	const char *name = echo->conn->name;
	int rc = -EAGAIN;

	for (int i = 0; i < TRIES && rc == -EAGAIN; i++) {
		if ((rc = find_blocks(echo)) != 0) {
			return rc;
		}
		rc = try_block(echo, arc4random_uniform(echo->blocks));
	}
	if (rc != -EAGAIN) {
		return rc;
	}
	if (echo->heard) {
		return sode_fail(
			-EAGAIN,
			"%s: others' reads of the file hid those that would prove its disk", name);
	}
	return sode_fail(
		-EXDEV,
		"%s: its namespace has the UUID of the file's disk, but the kernel reads from "
		"another target: connect to that one, and give each its own uuid",
		name);
}

int
sode_disk_echo(struct sode_conn *conn, uint64_t id, int fd, uint64_t start)
{
	struct echo echo = {.conn = conn, .id = id, .start = start, .fd = fd};
	char path[32];
	int rc;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!(fcntl(fd, F_GETFL) & O_DIRECT) &&
	    (echo.fd = open(path, O_RDONLY | O_DIRECT | O_CLOEXEC | O_NONBLOCK)) < 0) {
		return sode_fail(-EIO, "cannot open the file with O_DIRECT, to prove its disk: %m");
	}
	rc = try_blocks(&echo);
	if (echo.fd != fd) {
		close(echo.fd);
	}
	return rc;
}
