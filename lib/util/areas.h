/* SPDX-License-Identifier: BSD-3-Clause */

/* Large areas of any size. One that is given back is kept for reuse, with its bytes as they were.
 */

#ifndef SODE_UTIL_AREAS_H
#define SODE_UTIL_AREAS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/* Aligned to a page, with a page below it that faults. */
struct sode_area {
	uint8_t *base;
	size_t size;
	void *mapping;
	size_t mapping_size;
	TAILQ_ENTRY(sode_area) link;
};

/* Belongs to one thread at a time. */
struct sode_areas {
	/* The last used is first. */
	TAILQ_HEAD(sode_area_list, sode_area) spare;
	size_t spare_bytes;
	/* The areas' protection key, or -1. */
	int key;
};

void sode_areas_init(struct sode_areas *areas, int key);

/* Unmaps spare areas until they have at most `bytes`. With 0, nothing is left to free. */
void sode_areas_shrink(struct sode_areas *areas, size_t bytes);

/* An area of at least `size` bytes, or NULL. */
struct sode_area *sode_area_get(struct sode_areas *areas, size_t size);

/* Gives back `*area`, if that is not NULL, and clears it. */
void sode_area_put(struct sode_areas *areas, struct sode_area **area);

#endif
