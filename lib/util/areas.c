/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/areas.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define LEAST_SIZE ((size_t)64 << 10)
#define MAX_SPARE_BYTES ((size_t)256 << 20)

void
sode_areas_init(struct sode_areas *areas, int key)
{
	*areas = (struct sode_areas){.key = key};
	TAILQ_INIT(&areas->spare);
}

static void
unmap(struct sode_area *area)
{
	munmap(area->mapping, area->mapping_size);
	free(area);
}

void
sode_areas_shrink(struct sode_areas *areas, size_t bytes)
{
	struct sode_area *area = TAILQ_LAST(&areas->spare, sode_area_list), *newer;

	for (; areas->spare_bytes > bytes; area = newer) {
		newer = TAILQ_PREV(area, sode_area_list, link);
		TAILQ_REMOVE(&areas->spare, area, link);
		areas->spare_bytes -= area->size;
		unmap(area);
	}
}

static struct sode_area *
map(size_t size, int key)
{
	size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : (size_t)getpagesize();
	struct sode_area *area = calloc(1, sizeof(*area));

	if (area == NULL) {
		return NULL;
	}
	area->size = size;
	area->mapping_size = size + alignment;
	area->mapping = mmap(NULL, area->mapping_size, PROT_NONE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (area->mapping == MAP_FAILED) {
		free(area);
		return NULL;
	}
	area->base = (uint8_t *)area->mapping + alignment - (uintptr_t)area->mapping % alignment;
	if (pkey_mprotect(area->base, size, PROT_READ | PROT_WRITE, key) != 0) {
		unmap(area);
		return NULL;
	}
	if (size >= HUGE_PAGE) {
		madvise(area->base, size, MADV_HUGEPAGE);
	}
	return area;
}

struct sode_area *
sode_area_get(struct sode_areas *areas, size_t size)
{
	struct sode_area *area;

	size = size > HUGE_PAGE / 2 ? roundup(size, HUGE_PAGE) : roundup(MAX(size, 1), LEAST_SIZE);
	TAILQ_FOREACH(area, &areas->spare, link) {
		if (area->size >= size && area->size <= 2 * size) {
			TAILQ_REMOVE(&areas->spare, area, link);
			areas->spare_bytes -= area->size;
			return area;
		}
	}
	return map(size, areas->key);
}

void
sode_area_put(struct sode_areas *areas, struct sode_area **area)
{
	if (*area != NULL) {
		TAILQ_INSERT_HEAD(&areas->spare, *area, link);
		areas->spare_bytes += (*area)->size;
		*area = NULL;
		sode_areas_shrink(areas, MAX_SPARE_BYTES);
	}
}
