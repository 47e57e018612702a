/* SPDX-License-Identifier: BSD-3-Clause */

/* What this process has allocated. Unlike resident memory, it is exact, so small leaks show. */

#ifndef SODE_UTIL_MEMORY_H
#define SODE_UTIL_MEMORY_H

#include <stdint.h>

/* In bytes. */
struct sode_memory {
	uint64_t heap_size;
	uint64_t heap_used;
	uint64_t malloc_used;
};

/* It takes both allocators' locks, and walks their free lists. */
struct sode_memory sode_memory_now(void);

#endif
