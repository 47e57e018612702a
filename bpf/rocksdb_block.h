/* SPDX-License-Identifier: BSD-3-Clause */

/* Searching one block of a RocksDB table. It is for eBPF and for the host, so it trusts no byte. */

#ifndef SODE_BPF_ROCKSDB_BLOCK_H
#define SODE_BPF_ROCKSDB_BLOCK_H

#include "bpf/bytes.h"

/* After each block: a byte that names its compression, and a checksum. */
#define SODE_ROCKSDB_TRAILER 5

/* Keys end in 8 bytes of sequence number and type, which a search ignores. */
#define SODE_ROCKSDB_INTERNAL_KEYS (1U << 0)
/* An index whose values have no length, and may be stored as a difference. */
#define SODE_ROCKSDB_DELTAS (1U << 1)
/* An index whose values end with their block's first key. */
#define SODE_ROCKSDB_FIRST_KEYS (1U << 2)

#define SODE_ROCKSDB_INLINE static inline __attribute__((always_inline))

/* A search of the block at `bytes`. Set the first four fields, and zero the rest. */
struct sode_rocksdb_search {
	const unsigned char *bytes;
	const unsigned char *key;
	unsigned long key_len;
	unsigned long flags;

	/* Parsing has reached `at`. If that is past `end`, the block is malformed. */
	unsigned long at;
	unsigned long end;
	/* The entry: its key's length, and how much of that is the same as in the key sought. */
	unsigned long len;
	unsigned long matched;
	/* Where its value is. With SODE_ROCKSDB_DELTAS, these are instead the block that it names.
	 */
	unsigned long value_at;
	unsigned long value_len;
};

enum sode_rocksdb_outcome {
	SODE_ROCKSDB_FOUND,
	SODE_ROCKSDB_ALL_LESS,
	SODE_ROCKSDB_COMPRESSED,
	SODE_ROCKSDB_MALFORMED,
};

SODE_ROCKSDB_INLINE unsigned long
sode_rocksdb_u32(const unsigned char *bytes)
{
#ifdef __bpf__
	/* eBPF allows any alignment, and clang would make four loads of the copy. */
	return *(const unsigned int *)bytes;
#else
	unsigned int value;

	__builtin_memcpy(&value, bytes, sizeof(value));
	return value;
#endif
}

SODE_ROCKSDB_INLINE unsigned long
sode_rocksdb_varint(struct sode_rocksdb_search *s)
{
	unsigned long value = 0;

	for (unsigned long shift = 0; s->at < s->end && shift < 64; shift += 7) {
		unsigned long byte = s->bytes[s->at++];

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80) {
			return value;
		}
	}
	s->at = s->end + 1;
	return 0;
}

SODE_ROCKSDB_INLINE void
sode_rocksdb_skip(struct sode_rocksdb_search *s, unsigned long len)
{
	s->at += len <= s->end ? len : s->end + 1;
}

SODE_ROCKSDB_INLINE void
sode_rocksdb_take_handle(struct sode_rocksdb_search *s, unsigned long shared)
{
	unsigned long number = sode_rocksdb_varint(s);

	if (shared == 0) {
		s->value_at = number;
		s->value_len = sode_rocksdb_varint(s);
	} else {
		s->value_at += s->value_len + SODE_ROCKSDB_TRAILER;
		s->value_len += number >> 1 ^ -(number & 1);
	}
}

/* Of the block that a handle names, with its trailer. A damaged one is too long, and never wraps.
 */
SODE_ROCKSDB_INLINE unsigned long
sode_rocksdb_block_length(const struct sode_rocksdb_search *s)
{
	return (s->value_len < 1UL << 30 ? s->value_len : 1UL << 30) + SODE_ROCKSDB_TRAILER;
}

/* Parses the lengths that start an entry. Returns its key's own bytes, after the `shared` ones. */
SODE_ROCKSDB_INLINE unsigned long
sode_rocksdb_lengths(struct sode_rocksdb_search *s, unsigned long *shared)
{
	unsigned long deltas = s->flags & SODE_ROCKSDB_DELTAS, own;
	/* The footer follows `end`, so there are four bytes to load. */
	unsigned long word = s->at < s->end ? sode_rocksdb_u32(s->bytes + s->at) : ~0UL;

	if (!(word & (deltas ? 0x8080 : 0x808080))) {
		*shared = word & 0x7f;
		s->value_len = deltas ? s->value_len : word >> 16 & 0x7f;
		s->at += deltas ? 2 : 3;
		return word >> 8 & 0x7f;
	}
	*shared = sode_rocksdb_varint(s);
	own = sode_rocksdb_varint(s);
	s->value_len = deltas ? s->value_len : sode_rocksdb_varint(s);
	return own;
}

/* For an entry that shares nothing. It leaves the value unparsed. */
SODE_ROCKSDB_INLINE int
sode_rocksdb_whole_key_is_less(struct sode_rocksdb_search *s)
{
	unsigned long suffix = s->flags & SODE_ROCKSDB_INTERNAL_KEYS ? 8 : 0, shared;
	unsigned long own = sode_rocksdb_lengths(s, &shared);

	return own >= suffix && own <= s->end && s->at + own <= s->end &&
	       sode_compare_bytes(s->bytes + s->at, own - suffix, s->key, s->key_len) < 0;
}

/*
 * Parses the entry at `at`, and returns whether its key is less than the one sought. So was the
 * previous entry's, if this one shares bytes with it. That saves ever building a key.
 */
SODE_ROCKSDB_INLINE int
sode_rocksdb_next_is_less(struct sode_rocksdb_search *s)
{
	unsigned long suffix = s->flags & SODE_ROCKSDB_INTERNAL_KEYS ? 8 : 0, shared, common, i;
	unsigned long own = sode_rocksdb_lengths(s, &shared), own_at = s->at;

	sode_rocksdb_skip(s, own);
	if (!(s->flags & SODE_ROCKSDB_DELTAS)) {
		s->value_at = s->at;
		sode_rocksdb_skip(s, s->value_len);
	} else {
		sode_rocksdb_take_handle(s, shared);
		if (s->flags & SODE_ROCKSDB_FIRST_KEYS) {
			sode_rocksdb_skip(s, sode_rocksdb_varint(s));
		}
	}
	if (s->at > s->end || shared > ~0U || shared + own < suffix) {
		s->at = s->end + 1;
		return 0;
	}
	s->len = shared + own - suffix;
	if (shared > s->matched) {
		return 1;
	}
	common = s->len < s->key_len ? s->len : s->key_len;
	for (i = shared; i < common && s->bytes[own_at + i - shared] == s->key[i]; i++) {
	}
	s->matched = i;
	return i < common ? s->bytes[own_at + i - shared] < s->key[i] : s->len < s->key_len;
}

/* Finds the first entry whose key is not less than the one sought. `len` includes the trailer. */
SODE_ROCKSDB_INLINE enum sode_rocksdb_outcome
sode_rocksdb_seek(struct sode_rocksdb_search *s, unsigned long len)
{
	unsigned long footer, low = 0, high;

	if (len < 8 + SODE_ROCKSDB_TRAILER || s->bytes[len - SODE_ROCKSDB_TRAILER] != 0) {
		return len > SODE_ROCKSDB_TRAILER && s->bytes[len - SODE_ROCKSDB_TRAILER] != 0
			       ? SODE_ROCKSDB_COMPRESSED
			       : SODE_ROCKSDB_MALFORMED;
	}
	s->end = len - SODE_ROCKSDB_TRAILER - 4;
	footer = sode_rocksdb_u32(s->bytes + s->end);
	/* Bit 31 says that a hash table lies before the footer. Bit 29 is only a hint. */
	if (footer >> 31) {
		s->end -= 2 + s->bytes[s->end - 2] + 256UL * s->bytes[s->end - 1];
	}
	high = footer & ~(1UL << 31 | 1UL << 29);
	if (s->end > len || high == 0 || high > s->end / 4) {
		return SODE_ROCKSDB_MALFORMED;
	}
	s->end -= 4 * high;

	/* There are `high` offsets of entries that share nothing. Find the last that is less. */
	while (high - low > 1) {
		unsigned long middle = (low + high) / 2;

		s->at = sode_rocksdb_u32(s->bytes + s->end + 4 * middle);
		if (sode_rocksdb_whole_key_is_less(s)) {
			low = middle;
		} else {
			high = middle;
		}
	}
	for (s->at = sode_rocksdb_u32(s->bytes + s->end + 4 * low); s->at < s->end;) {
		if (!sode_rocksdb_next_is_less(s)) {
			return s->at <= s->end ? SODE_ROCKSDB_FOUND : SODE_ROCKSDB_MALFORMED;
		}
	}
	return SODE_ROCKSDB_ALL_LESS;
}

/* Makes `value_at` and `value_len` the block that the entry found names, without its trailer. */
SODE_ROCKSDB_INLINE void
sode_rocksdb_follow(struct sode_rocksdb_search *s)
{
	if (!(s->flags & SODE_ROCKSDB_DELTAS)) {
		s->at = s->value_at;
		sode_rocksdb_take_handle(s, 0);
	}
}

#endif
