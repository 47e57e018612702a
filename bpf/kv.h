/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * BPF-KV's file format, and the scratch of each program that reads it. Both eBPF and native code
 * include this. Every chain starts by reading the root: SODE_KV_NODE_SIZE bytes at offset 0.
 */

#ifndef SODE_BPF_KV_H
#define SODE_BPF_KV_H

/* uint64_t and uint32_t. The C library's <stdint.h> does not compile for eBPF. */
typedef __UINT64_TYPE__ sode_u64;
typedef __UINT32_TYPE__ sode_u32;

/* ---- The file: a little-endian B+ tree with no header, then the values ---- */

#define SODE_KV_FANOUT 31
#define SODE_KV_NODE_SIZE 512
#define SODE_KV_VALUE_SIZE 64

/* Set in every pointer. The other bits are a file offset. */
#define SODE_KV_POINTER_FLAG ((sode_u64)1 << 63)
/* The key in a node's unused slots, whose pointers repeat the last one in use. */
#define SODE_KV_NO_KEY (~(sode_u64)0)

enum sode_kv_type {
	SODE_KV_INTERNAL,
	SODE_KV_LEAF,
};

struct sode_kv_node {
	/* The right sibling's plain offset, or 0 at the end of a level. */
	sode_u64 next;
	sode_u64 type;
	/* Ascending. In an internal node, each is the least key under its pointer. */
	sode_u64 key[SODE_KV_FANOUT];
	sode_u64 pointer[SODE_KV_FANOUT];
};

/* A decimal number, padded on the left with spaces, then NUL. */
struct sode_kv_value {
	_Alignas(8) char text[SODE_KV_VALUE_SIZE];
};

/* The last slot whose key is at most `key`, or else 0. Native compilers make it branch-free. */
static inline sode_u64
sode_kv_search(const struct sode_kv_node *node, sode_u64 key)
{
	sode_u64 slot = node->key[15] <= key ? 15 : 0;

	slot = node->key[slot + 8] <= key ? slot + 8 : slot;
	slot = node->key[slot + 4] <= key ? slot + 4 : slot;
	slot = node->key[slot + 2] <= key ? slot + 2 : slot;
	return node->key[slot + 1] <= key ? slot + 1 : slot;
}

/* Whether a node is well formed enough to follow. Most files of other kinds fail at the root. */
static inline int
sode_kv_is_node(const struct sode_kv_node *node)
{
	return node->type <= SODE_KV_LEAF && (node->pointer[0] & SODE_KV_POINTER_FLAG);
}

/*
 * One step of a lookup. Sets `*offset` to the next read and returns its length, which tells a node
 * from a value. Returns 0 if the key is missing.
 */
static inline sode_u32
sode_kv_step(const struct sode_kv_node *node, sode_u64 key, sode_u64 *offset)
{
	sode_u64 slot = sode_kv_search(node, key);

	*offset = node->pointer[slot] & ~SODE_KV_POINTER_FLAG;
	if (node->type == SODE_KV_INTERNAL) {
		return SODE_KV_NODE_SIZE;
	}
	return node->key[slot] == key && key != SODE_KV_NO_KEY ? SODE_KV_VALUE_SIZE : 0;
}

/* ---- The programs ---- */

/* What a program returns when it fails. */
enum sode_kv_status {
	SODE_KV_BAD_NODE = 1,
	SODE_KV_BAD_INPUT,
};

/* The most keys in a multi-get, and the most pairs from one range chain. */
#define SODE_KV_BATCH 32
/* The most values that one range sum chain adds, which keeps it within the default limits. */
#define SODE_KV_SUM_BATCH 16384

/* kv_get.o. The input is `key`, and the result is all of it. */
struct sode_kv_get {
	sode_u64 key;
	sode_u64 found;
	struct sode_kv_value value;
};

/* kv_multi_get.o. The input is `count`, a zero `found` and the keys, in any order. */
struct sode_kv_multi_get {
	sode_u32 count;
	/* Bit i is set if key[i] exists. */
	sode_u32 found;
	sode_u64 key[SODE_KV_BATCH];
	struct sode_kv_value value[SODE_KV_BATCH];
};

#define SODE_KV_MULTI_GET_INPUT(count) __builtin_offsetof(struct sode_kv_multi_get, key[count])
#define SODE_KV_MULTI_GET_RESULT(count) __builtin_offsetof(struct sode_kv_multi_get, value[count])

/*
 * The start of both range programs' scratch. The input is `from` and `to`, and both are included.
 * While a result has `more` set, submit its `from` and `to` again, with the first read at `leaf`.
 */
struct sode_kv_cursor {
	sode_u64 from;
	sode_u64 to;
	sode_u64 leaf;
	/* How many keys this chain found. */
	sode_u32 count;
	sode_u32 more;
};

#define SODE_KV_RANGE_INPUT __builtin_offsetof(struct sode_kv_cursor, leaf)

struct sode_kv_pair {
	sode_u64 key;
	struct sode_kv_value value;
};

/* kv_range.o */
struct sode_kv_range {
	struct sode_kv_cursor cursor;
	struct sode_kv_pair pair[SODE_KV_BATCH];
};

/* Enough result for a range that holds at most `count` keys. */
#define SODE_KV_RANGE_RESULT(count) __builtin_offsetof(struct sode_kv_range, pair[count])

/* kv_range_sum.o */
struct sode_kv_range_sum {
	struct sode_kv_cursor cursor;
	/* Of the numbers in this chain's values, modulo 2^64. */
	sode_u64 sum;
};

#endif
