/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/sized.h"

#include "spdk/stdinc.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

/* Past this, `size` is more likely to be uninitialised than a later release's. */
#define MAX_SIZE 4096

static int
size_of(const void *theirs, size_t *size)
{
	*size = theirs != NULL ? *(const size_t *)theirs : 0;
	if (*size < sizeof(size_t) || *size > MAX_SIZE) {
		return sode_fail(-EINVAL, "a struct's size field is %zu: set it to its sizeof",
				 *size);
	}
	return 0;
}

int
sode_sized_in(void *ours, size_t size, const void *theirs)
{
	size_t their_size = 0;

	if (theirs != NULL && size_of(theirs, &their_size) != 0) {
		return -EINVAL;
	}
	if (their_size > size &&
	    !spdk_mem_all_zero((const uint8_t *)theirs + size, their_size - size)) {
		return sode_fail(-E2BIG, "a struct sets fields that this libsode is too old for");
	}
	if (their_size < size) {
		memset(ours, 0, size);
	}
	if (theirs != NULL) {
		memcpy(ours, theirs, spdk_min(size, their_size));
	}
	*(size_t *)ours = size;
	return 0;
}

int
sode_sized_out(void *theirs, const void *ours, size_t size)
{
	size_t their_size;

	if (size_of(theirs, &their_size) != 0) {
		return -EINVAL;
	}
	memset(theirs, 0, their_size);
	memcpy(theirs, ours, spdk_min(size, their_size));
	*(size_t *)theirs = their_size;
	return 0;
}

int
sode_check_flags(uint64_t flags, uint64_t known)
{
	if ((flags & ~known) != 0) {
		return sode_fail(-EINVAL, "unknown flags %#" PRIx64, flags & ~known);
	}
	return 0;
}
