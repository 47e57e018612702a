/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_UTIL_COUNTER_H
#define SODE_UTIL_COUNTER_H

#include <stdatomic.h>
#include <stdint.h>

/* Adds to a counter that any thread reads but only one writes, without a locked instruction. */
static inline void
sode_counter_add(_Atomic uint64_t *counter, uint64_t amount)
{
	uint64_t value = atomic_load_explicit(counter, memory_order_relaxed);

	atomic_store_explicit(counter, value + amount, memory_order_relaxed);
}

#endif
