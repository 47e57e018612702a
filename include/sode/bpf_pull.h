/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * What a pull program sees, under ZCSD's names. Build it with `clang -O2 -g -target bpf`.
 *
 * A pull program is `int main(void)`. It runs once, and calls these helpers to read what it wants
 * and to return bytes. It returns 0. Any other value fails the request, as a helper's error does.
 *
 * A "zone" here is one of the request's files, counted from 0, whether or not it is a real zone.
 */

#ifndef SODE_BPF_PULL_H
#define SODE_BPF_PULL_H

#include "bpf.h"

#define SODE_HELPER_READ 4097
#define SODE_HELPER_RETURN 4098
#define SODE_HELPER_ASK 4099

/** The first argument of SODE_HELPER_ASK. Any other is answered with 0. */
enum sode_question {
	SODE_ASK_BLOCK_SIZE,
	SODE_ASK_ZONE_SIZE,
	SODE_ASK_ZONE_CAPACITY,
	SODE_ASK_ZONE_COUNT,
	SODE_ASK_WRITTEN,
	SODE_ASK_MEMORY,
	SODE_ASK_MEMORY_SIZE,
	SODE_ASK_PARAMS,
	SODE_ASK_PARAMS_LEN,
};

/**
 * bpf_read([zone,] lba, offset, limit, data) reads `limit` bytes, from `offset` bytes past the
 * start of the zone's block `lba`, into `data`. The default zone is 0. Any alignment will do, and
 * any length up to the size of the working memory. The program waits, but its processor does not.
 * It yields 0.
 */
#define bpf_read(...) SODE_READ_(__VA_ARGS__, sode_read_, sode_read_first_, 0)(__VA_ARGS__)

/** Add bytes to the request's output. */
static inline void
bpf_return_data(const void *data, unsigned long size)
{
	/* The helper takes as much as one hop can carry. */
	for (unsigned long taken = 0; taken < size;) {
		taken += SODE_CALL(SODE_HELPER_RETURN, (const char *)data + taken, size - taken);
	}
}

/** The namespace's block size in bytes. */
static inline unsigned long
bpf_get_lba_size(void)
{
	return SODE_CALL(SODE_HELPER_ASK, SODE_ASK_BLOCK_SIZE);
}

#define bpf_get_sector_size bpf_get_lba_size

/** The blocks that zone 0 spans. For any other kind of file, those that hold its bytes. */
static inline unsigned long
bpf_get_zone_size(void)
{
	return SODE_CALL(SODE_HELPER_ASK, SODE_ASK_ZONE_SIZE);
}

/** Those of them that can be written. */
static inline unsigned long
bpf_get_zone_capacity(void)
{
	return SODE_CALL(SODE_HELPER_ASK, SODE_ASK_ZONE_CAPACITY);
}

/** How many files the request names. */
static inline unsigned long
bpf_get_zone_count(void)
{
	return SODE_CALL(SODE_HELPER_ASK, SODE_ASK_ZONE_COUNT);
}

/** The bytes that can be read: up to the write pointer, or the file's end, as the request began. */
static inline unsigned long
bpf_get_written(unsigned long zone)
{
	return SODE_CALL(SODE_HELPER_ASK, SODE_ASK_WRITTEN, zone);
}

/**
 * bpf_get_mem_info(void **memory, uint64_t *size) finds the working memory, which starts as zeros
 * and is aligned to 64 bytes.
 */
#define bpf_get_mem_info(memory, size)                                                             \
	SODE_FIND_(memory, size, SODE_ASK_MEMORY, SODE_ASK_MEMORY_SIZE)

/** The same for the caller's parameters. */
#define bpf_get_params(params, length)                                                             \
	SODE_FIND_(params, length, SODE_ASK_PARAMS, SODE_ASK_PARAMS_LEN)

/* The rest is how those macros are made, and how `sode native` knows a pull program. */

/* Not a function, since which type uint64_t is depends on the C library's headers. */
/* NOLINTBEGIN(performance-no-int-to-ptr): a helper returns a pointer as a number. */
#define SODE_FIND_(start, size, ask_start, ask_size)                                               \
	((void)(*(start) = (void *)SODE_CALL(SODE_HELPER_ASK, ask_start)),                         \
	 (void)(*(size) = SODE_CALL(SODE_HELPER_ASK, ask_size)))
/* NOLINTEND(performance-no-int-to-ptr) */

static inline int
sode_read_(unsigned long zone, unsigned long lba, unsigned long offset, unsigned long limit,
	   void *data)
{
	return (int)SODE_CALL(SODE_HELPER_READ, zone, lba, offset, limit, data);
}

#define sode_read_first_(...) sode_read_(0, __VA_ARGS__)
#define SODE_READ_(a, b, c, d, e, function, ...) function

#ifdef SODE_NATIVE_
__attribute__((weak)) const char sode_native_pulls_ = 1;
#endif

#endif
