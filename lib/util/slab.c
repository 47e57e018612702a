/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/slab.h"

#include <sys/mman.h>

#include "util/error.h"

/* Staggers the areas, whose first lines are the hot ones, across the CPU's cache sets. */
#define STAGGER (3 * 4096 + 11 * 64)

int
sode_slab_init(struct sode_slab *slab, size_t count, size_t area_size)
{
	size_t stride = ((area_size + 0x3fff) & ~(size_t)0x3fff) + STAGGER;
	void *base = mmap(NULL, count * stride, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (base == MAP_FAILED) {
		return sode_fail_nomem();
	}
	/* Huge pages would make all of it resident. */
	madvise(base, count * stride, MADV_NOHUGEPAGE);
	*slab = (struct sode_slab){.base = base, .stride = stride, .count = count};
	return 0;
}

void
sode_slab_fini(struct sode_slab *slab)
{
	if (slab->base != NULL) {
		munmap(slab->base, slab->count * slab->stride);
	}
}
