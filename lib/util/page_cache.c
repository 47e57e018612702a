/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/page_cache.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Headers from before Linux 6.5 lack it. It is the same on x86-64 and on Arm. */
#ifndef SYS_cachestat
#define SYS_cachestat 451
#endif

/* For one call of mincore(). */
#define MAX_PAGES 4096
/* No folio of the page cache is so large, and so none reaches this far past a file's end. */
#define PAST_ANY_FOLIO (UINT64_C(1) << 30)

struct cache_counts {
	uint64_t cached, dirty, writeback, evicted, recently_evicted;
};

/* Each returns how many of the pages are cached, or -1. */
static int64_t
ask_cachestat(int fd, uint64_t first, uint64_t pages, uint64_t page_size)
{
	const uint64_t range[2] = {first * page_size, pages * page_size};
	struct cache_counts counts;

	return syscall(SYS_cachestat, fd, range, &counts, 0) == 0 ? (int64_t)counts.cached : -1;
}

static int64_t
ask_mincore(int fd, uint64_t first, uint64_t pages, uint64_t page_size)
{
	uint8_t *mapping = mmap(NULL, pages * page_size, PROT_NONE, MAP_SHARED, fd,
				(off_t)(first * page_size));
	unsigned char states[MAX_PAGES];
	int64_t cached = 0;

	if (mapping == MAP_FAILED) {
		return -1;
	}
	for (uint64_t at = 0; at < pages; at += MAX_PAGES) {
		uint64_t count = MIN(pages - at, MAX_PAGES);

		if (mincore(mapping + at * page_size, count * page_size, states) != 0) {
			cached = -1;
			break;
		}
		for (uint64_t i = 0; i < count; i++) {
			cached += states[i] & 1;
		}
	}
	munmap(mapping, pages * page_size);
	return cached;
}

/* Where cachestat() refuses, mincore() calls every page cached, even one that cannot be. */
static enum sode_cache_probe
try_mincore(int fd, uint64_t page_size)
{
	struct stat st;

	return fstat(fd, &st) == 0 && ask_mincore(fd, (st.st_size + PAST_ANY_FOLIO) / page_size, 1,
						  page_size) == 0
		       ? SODE_PROBE_MINCORE
		       : SODE_PROBE_NONE;
}

double
sode_page_cache_share(int fd, uint64_t offset, uint64_t len, enum sode_cache_probe *probe)
{
	uint64_t page_size = getpagesize(), first = offset / page_size;
	uint64_t pages = howmany(offset + len, page_size) - first;
	int64_t cached = -1;

	if (len == 0) {
		return 0;
	}
	if (*probe == SODE_PROBE_CACHESTAT &&
	    (cached = ask_cachestat(fd, first, pages, page_size)) < 0) {
		*probe = try_mincore(fd, page_size);
	}
	if (*probe == SODE_PROBE_MINCORE) {
		cached = ask_mincore(fd, first, pages, page_size);
	}
	return (double)MAX(cached, 0) / (double)pages;
}

bool
sode_page_cache_has_evicted(int fd, uint64_t offset, uint64_t len)
{
	const uint64_t range[2] = {offset, len};
	struct cache_counts counts;

	return syscall(SYS_cachestat, fd, range, &counts, 0) == 0 && counts.evicted > 0;
}
