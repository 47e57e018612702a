/* SPDX-License-Identifier: BSD-3-Clause */

/* The blocking calls on a descriptor. They go through the kernel, whichever side has the file. */

#include "client/fd/fd.h"
#include "client/fd/slice.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

ssize_t
sode_fd_pread(struct sode_fd *fd, void *buf, size_t len, uint64_t offset)
{
	const uint64_t last = INT64_MAX - SODE_BOUNCE_SIZE;
	uint8_t *bounce = NULL;
	ssize_t count = 0;
	size_t done = 0;

	len = offset < last ? spdk_min(len, last - offset) : 0;
	while (done < len) {
		struct sode_slice slice =
			sode_slice_cut(fd, (uint8_t *)buf + done, len - done, offset + done);

		if (slice.buffer == NULL) {
			bounce = bounce ?: aligned_alloc(SODE_PAGE_SIZE, SODE_BOUNCE_SIZE);
			slice.buffer = bounce;
		}
		count = slice.buffer != NULL ? sode_slice_finish(&slice, 0) : -ENOMEM;
		done += spdk_max(count, 0);
		if (count < slice.len) {
			break;
		}
	}
	free(bounce);
	return count < 0 ? sode_fd_fail(fd, (int)count, "read") : (ssize_t)done;
}

/*
 * Reading, patching and writing whole blocks would race with other writers. The kernel does it
 * safely for a descriptor without O_DIRECT, and writes such pages out before a direct read.
 */
static int
get_buffered(struct sode_fd *fd)
{
	int number = fd->buffered_number, none = -1;

	if (number >= 0) {
		return number;
	}
	number = sode_fd_reopen(fd, O_WRONLY | (fcntl(fd->number, F_GETFL) & O_SYNC));
	if (number < 0) {
		return -errno;
	}
	if (!atomic_compare_exchange_strong(&fd->buffered_number, &none, number)) {
		close(number);
		return none;
	}
	return number;
}

int
sode_fd_store(struct sode_fd *fd, const uint8_t *data, size_t len, uint64_t offset)
{
	while (len > 0) {
		bool suits =
			(offset | len) % fd->align == 0 && (uintptr_t)data % fd->memory_align == 0;
		int number = suits ? fd->number : get_buffered(fd);
		ssize_t count;

		if (number < 0) {
			return sode_fail(number,
					 "%s: cannot open it without O_DIRECT, for an unaligned "
					 "write: %s",
					 fd->file->name, spdk_strerror(-number));
		}
		count = pwrite(number, data, len, (off_t)offset);
		if (count >= 0) {
			data += count;
			len -= (size_t)count;
			offset += (uint64_t)count;
		} else if (errno != EINTR) {
			return sode_fd_fail(fd, -errno, "write");
		}
	}
	return 0;
}

ssize_t
sode_fd_pwrite(struct sode_fd *fd, const void *buf, size_t len, uint64_t offset)
{
	int rc;

	if (offset > INT64_MAX - len) {
		return sode_fd_fail(fd, -EFBIG, "write");
	}
	sode_fd_begin_write(fd);
	rc = sode_fd_store(fd, buf, len, offset);
	sode_fd_end_write(fd);
	return rc != 0 ? rc : (ssize_t)len;
}

int
sode_fd_truncate(struct sode_fd *fd, uint64_t size)
{
	int rc = -EFBIG;

	if (size <= INT64_MAX) {
		sode_fd_begin_write(fd);
		rc = ftruncate(fd->number, (off_t)size) == 0 ? 0 : -errno;
		sode_fd_end_write(fd);
	}
	return rc != 0 ? sode_fd_fail(fd, rc, "truncate") : 0;
}

int
sode_fd_sync(struct sode_fd *fd)
{
	return fdatasync(fd->number) == 0 ? 0 : sode_fd_fail(fd, -errno, "sync");
}
