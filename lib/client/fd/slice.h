/* SPDX-License-Identifier: BSD-3-Clause */

/* Cuts a read into ones that a descriptor takes. What does not suit O_DIRECT is bounced. */

#ifndef SODE_CLIENT_FD_SLICE_H
#define SODE_CLIENT_FD_SLICE_H

#include "client/fd/fd.h"

#define SODE_BOUNCE_SIZE (128U << 10)

struct sode_slice {
	/* What to ask the kernel for. */
	int number;
	uint32_t align;
	uint32_t span;
	uint64_t offset;
	uint8_t *buffer;
	/* Of those bytes, `len` from `skip` on are wanted at `data`. */
	uint32_t skip;
	uint32_t len;
	uint8_t *data;
};

/* The first slice of a read. If its `buffer` is NULL, set that to SODE_BOUNCE_SIZE bytes of pages.
 */
struct sode_slice sode_slice_cut(const struct sode_fd *fd, uint8_t *data, uint64_t len,
				 uint64_t offset);

/*
 * Reads whatever the first `got` bytes have left unread, and waits for it. Returns how many of the
 * wanted bytes are then at `data`, which is fewer only at the file's end, or a negative errno.
 */
ssize_t sode_slice_finish(const struct sode_slice *slice, uint32_t got);

#endif
