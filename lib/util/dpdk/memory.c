/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/dpdk/memory.h"

#include <malloc.h>

#include "spdk/env.h"
#include "spdk/env_dpdk.h"

#ifdef __SANITIZE_ADDRESS__
size_t malloc_used(void) __asm__("__sanitizer_get_current_allocated_bytes");
#else
static size_t
malloc_used(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}
#endif

struct sode_memory
sode_memory_now(void)
{
	struct sode_memory memory = {.malloc_used = malloc_used()};
	int32_t node;

	SPDK_ENV_FOREACH_NUMA_ID(node)
	{
		struct spdk_env_dpdk_mem_stats heap;

		if (spdk_env_dpdk_get_mem_stats(&heap, node) == 0) {
			memory.heap_size += heap.heap_totalsz_bytes;
			memory.heap_used += heap.heap_allocsz_bytes;
		}
	}
	return memory;
}
