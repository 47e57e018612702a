/* SPDX-License-Identifier: BSD-3-Clause */

/* Equal areas of zeroed memory, sized for the worst case, that cost only the pages touched. */

#ifndef SODE_UTIL_SLAB_H
#define SODE_UTIL_SLAB_H

#include <stddef.h>
#include <stdint.h>

struct sode_slab {
	uint8_t *base;
	size_t stride;
	size_t count;
};

/* Returns 0 or -ENOMEM. */
int sode_slab_init(struct sode_slab *slab, size_t count, size_t area_size);

/* A slab that is all zeros is allowed. */
void sode_slab_fini(struct sode_slab *slab);

/* Aligned to 64 bytes. No two areas share a page of 4 KiB. */
static inline uint8_t *
sode_slab_area(const struct sode_slab *slab, size_t index)
{
	return slab->base + index * slab->stride;
}

#endif
