/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/fd/slice.h"

#include "spdk/util.h"

#define MAX_SLICE (1U << 30)

struct sode_slice
sode_slice_cut(const struct sode_fd *fd, uint8_t *data, uint64_t len, uint64_t offset)
{
	struct sode_slice slice = {.number = fd->number, .align = fd->align, .data = data};

	slice.skip = offset % fd->align;
	slice.offset = offset - slice.skip;
	if (slice.skip == 0 && (uintptr_t)data % fd->memory_align == 0 && len >= fd->align) {
		slice.span = slice.len = (uint32_t)spdk_min(len - len % fd->align, MAX_SLICE);
		slice.buffer = data;
	} else {
		slice.len = (uint32_t)spdk_min(len, SODE_BOUNCE_SIZE - slice.skip);
		slice.span = SPDK_ALIGN_CEIL(slice.skip + slice.len, fd->align);
	}
	return slice;
}

ssize_t
sode_slice_finish(const struct sode_slice *slice, uint32_t got)
{
	uint32_t len;

	/* O_DIRECT stops within a block only at the file's end, and could not go on from there. */
	while (got < slice->skip + slice->len && got % slice->align == 0) {
		ssize_t count = pread(slice->number, slice->buffer + got, slice->span - got,
				      (off_t)(slice->offset + got));

		if (count == 0) {
			break;
		}
		if (count < 0 && errno != EINTR) {
			return -errno;
		}
		got += (uint32_t)spdk_max(count, 0);
	}
	len = got > slice->skip ? spdk_min(got - slice->skip, slice->len) : 0;
	if (slice->buffer != slice->data) {
		memcpy(slice->data, slice->buffer + slice->skip, len);
	}
	return len;
}
