/* SPDX-License-Identifier: BSD-3-Clause */

/* λ-IO's Bitmap: expands runs of bytes as they are written. */

#include "bpf/scans.h"

/* clang would make the inner loop a call of memset(), which eBPF lacks. */
#ifdef __bpf__
__attribute__((no_builtin("memset")))
#endif
long
bitmap(void *output, void *input, unsigned long length, const struct bpf_sode_scan *scan)
{
	const struct sode_bitmap_run *runs = input;
	unsigned long capacity = scan->capacity, used = 0;
	unsigned char *bytes = output;

	for (unsigned long i = 0; i < length / sizeof(*runs); i++) {
		unsigned long count = runs[i].count;
		unsigned char byte = runs[i].byte;

		if (count == 0 || used + count > capacity) {
			return used + count;
		}
		for (unsigned long k = 0; k < count; k++) {
			bytes[used + k] = byte;
		}
		used += count;
	}
	/* A count of 0 needs no byte after it. */
	if (length % sizeof(*runs) != 0 && runs[length / sizeof(*runs)].count != 0) {
		return SODE_SCAN_BAD_INPUT;
	}
	return used;
}
