/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The loader, the rewriter, uBPF and a mount each calloc() large blocks, which ASan would spend
 * most of a run mapping and poisoning. So they come from here, by the linker's --wrap. Each ends
 * at a page that faults, and UBSan still checks the arrays inside it.
 */

#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "fuzz.h"

#define PAGE 4096UL
#define SMALLEST (64UL << 10)
#define LARGEST (8UL << 20)
/* Up to here, clearing a block costs less than faulting its pages in again. */
#define LARGEST_KEPT (256UL << 10)
#define BLOCKS 24
/* Each block's first page is the guard of the block before. */
#define STRIDE (PAGE + LARGEST)

void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);
void *__wrap_calloc(size_t count, size_t size);
void __wrap_free(void *block);

static uint8_t *g_region;
/* 0 if the block is free. */
static size_t g_sizes[BLOCKS];

static void
map_region(void)
{
	g_region = mmap(NULL, BLOCKS * STRIDE + PAGE, PROT_NONE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	FUZZ_CHECK(g_region != MAP_FAILED);
	madvise(g_region, BLOCKS * STRIDE, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < BLOCKS; i++) {
		FUZZ_CHECK(mprotect(g_region + i * STRIDE + PAGE, LARGEST,
				    PROT_READ | PROT_WRITE) == 0);
	}
}

void *
__wrap_calloc(size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total) || total < SMALLEST || total > LARGEST) {
		return __real_calloc(count, size);
	}
	if (g_region == NULL) {
		map_region();
	}
	for (size_t i = 0; i < BLOCKS; i++) {
		if (g_sizes[i] == 0) {
			uint8_t *block = g_region + (i + 1) * STRIDE - roundup(total, 8);

			g_sizes[i] = roundup(total, 8);
			/* What it points to has not leaked. */
			__lsan_register_root_region(block, g_sizes[i]);
			return block;
		}
	}
	fuzz_fail("no large block has leaked", __FILE__, __LINE__);
}

void
__wrap_free(void *block)
{
	size_t index = ((uintptr_t)block - (uintptr_t)g_region) / STRIDE, span;
	uint8_t *start;

	if (g_region == NULL || index >= BLOCKS) {
		__real_free(block);
		return;
	}
	FUZZ_CHECK(g_sizes[index] != 0);
	__lsan_unregister_root_region(block, g_sizes[index]);
	span = roundup(g_sizes[index], PAGE);
	start = g_region + (index + 1) * STRIDE - span;
	if (span <= LARGEST_KEPT) {
		memset(start, 0, span);
	} else {
		FUZZ_CHECK(madvise(start, span, MADV_DONTNEED) == 0);
	}
	g_sizes[index] = 0;
}
