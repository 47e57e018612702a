/* SPDX-License-Identifier: BSD-3-Clause */

/* How much of a file's range the kernel's page cache holds. Asking reads nothing into it. */

#ifndef SODE_UTIL_PAGE_CACHE_H
#define SODE_UTIL_PAGE_CACHE_H

#include <stdbool.h>
#include <stdint.h>

enum sode_cache_probe {
	/* Since Linux 6.5. */
	SODE_PROBE_CACHESTAT,
	SODE_PROBE_MINCORE,
	/* The kernel tells only a file's owner, and those who may write it. */
	SODE_PROBE_NONE,
};

/*
 * The share of the range's pages that are cached, from 0 to 1, or 0 if the kernel will not tell.
 * `probe` starts as zero, and remembers what works for this descriptor.
 */
double sode_page_cache_share(int fd, uint64_t offset, uint64_t len, enum sode_cache_probe *probe);

/* Whether any of the range was pushed out for want of memory. Only SODE_PROBE_CACHESTAT knows. */
bool sode_page_cache_has_evicted(int fd, uint64_t offset, uint64_t len);

#endif
