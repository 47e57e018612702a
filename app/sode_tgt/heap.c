/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The linker sends every rte_free() here. DPDK zeroes what is freed, so a target that shuts down
 * would first make resident every page of its pools and RAM disks that it never used.
 */

#include "app/sode_tgt/heap.h"

#include <stdatomic.h>
#include <stdbool.h>

void real_free(void *memory) __asm__("__real_rte_free");
void free_unless_abandoned(void *memory) __asm__("__wrap_rte_free");

static atomic_bool g_abandoned;

void
sode_heap_abandon(void)
{
	atomic_store_explicit(&g_abandoned, true, memory_order_relaxed);
}

void
free_unless_abandoned(void *memory)
{
	if (!atomic_load_explicit(&g_abandoned, memory_order_relaxed)) {
		real_free(memory);
	}
}
