/* SPDX-License-Identifier: BSD-3-Clause */

/* Keys in byte order. Both eBPF and native code include this. */

#ifndef SODE_BPF_BYTES_H
#define SODE_BPF_BYTES_H

/* eBPF allows any alignment, but clang loads a word byte by byte unless it is told otherwise. */
static inline unsigned long
sode_word_at(const void *bytes)
{
#ifdef __bpf__
	return *(const unsigned long *)bytes;
#else
	unsigned long word;

	__builtin_memcpy(&word, bytes, sizeof(word));
	return word;
#endif
}

static inline __attribute__((always_inline)) long
sode_compare_bytes(const unsigned char *a, unsigned long a_len, const unsigned char *b,
		   unsigned long b_len)
{
	unsigned long common = a_len < b_len ? a_len : b_len;
	unsigned long i = 0;

	for (; i + 8 <= common; i += 8) {
		unsigned long x = sode_word_at(&a[i]), y = sode_word_at(&b[i]);

		if (x != y) {
			return __builtin_bswap64(x) < __builtin_bswap64(y) ? -1 : 1;
		}
	}
	for (; i < common; i++) {
		if (a[i] != b[i]) {
			return (long)a[i] - b[i];
		}
	}
	return (long)a_len - (long)b_len;
}

#endif
