/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ASan takes each access to be aligned, and so misses one that starts in a buffer's last word and
 * ends outside it. Programs may use any alignment, so their checks come here instead.
 */

#include "asan.h"

#define CHECK(name, size, is_write)                                                                \
	void __wrap___asan_##name##size(void *start);                                              \
	void __wrap___asan_##name##size(void *start)                                               \
	{                                                                                          \
		void *bad = __asan_region_is_poisoned(start, size);                                \
                                                                                                   \
		if (bad != NULL) {                                                                 \
			__asan_report_error(__builtin_return_address(0),                           \
					    __builtin_frame_address(0), &bad, bad, is_write,       \
					    size);                                                 \
		}                                                                                  \
	}

CHECK(load, 2, 0)
CHECK(load, 4, 0)
CHECK(load, 8, 0)
CHECK(load, 16, 0)
CHECK(store, 2, 1)
CHECK(store, 4, 1)
CHECK(store, 8, 1)
CHECK(store, 16, 1)
