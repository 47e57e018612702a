/* SPDX-License-Identifier: BSD-3-Clause */

#include "pen.h"

#include <string.h>
#include <sys/mman.h>

#include "app/sode/process.h"
#include "asan.h"

/* On each side. No 32-bit offset gets past the unmapped guard, and ASan explains the near part. */
#define GUARD (UINT64_C(1) << 32)
#define POISON (UINT64_C(16) << 20)

int
native_pen_create(struct native_pen *pen, const char *name, size_t capacity)
{
	uint8_t *start = mmap(NULL, 2 * GUARD + capacity, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (start == MAP_FAILED || mprotect(start + GUARD, capacity, PROT_READ | PROT_WRITE) != 0) {
		return cli_fail("cannot map %s: %m", name);
	}
	*pen = (struct native_pen){.name = name, .span = {start + GUARD, 0}};
	__asan_poison_memory_region(pen->span.start - POISON, 2 * POISON);
	return 0;
}

void
native_pen_fill(struct native_pen *pen, const void *bytes, size_t size)
{
	__asan_poison_memory_region(pen->span.start, pen->span.size);
	__asan_unpoison_memory_region(pen->span.start, size);
	memcpy(pen->span.start, bytes, size);
	pen->span.size = size;
}

bool
native_pen_is_near(const struct native_pen *pen, const void *address)
{
	return (uintptr_t)address - ((uintptr_t)pen->span.start - POISON) < 2 * POISON;
}
