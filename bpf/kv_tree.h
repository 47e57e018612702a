/* SPDX-License-Identifier: BSD-3-Clause */

/* The contents of a BPF-KV file, computed on demand. kv.h has the format and the node search. */

#ifndef SODE_BPF_KV_TREE_H
#define SODE_BPF_KV_TREE_H

#include <stddef.h>
#include <stdint.h>

#include "bpf/kv.h"

/* The deepest tree whose offsets fit in a pointer. */
#define SODE_KV_MAX_DEPTH 11

struct sode_kv_tree {
	uint32_t depth;
	uint32_t root_children;
	/* The keys are those below this. */
	uint64_t keys;
	/* The file's size in bytes, a multiple of SODE_KV_NODE_SIZE. */
	uint64_t size;
	/* The offset of each level's first node. Entry `depth` is that of the first value. */
	uint64_t level_offset[SODE_KV_MAX_DEPTH + 1];
};

/*
 * Describes a tree. With `root_children` 0 or SODE_KV_FANOUT, its file is the one that BPF-KV's own
 * tool writes. With fewer, it has only the root's first subtrees, packed together.
 *
 * Returns 0, or -EINVAL if either number is out of range.
 */
int sode_kv_tree_init(struct sode_kv_tree *tree, uint32_t depth, uint32_t root_children);

/* Generates `len` bytes of the file from `offset`, at any alignment. They must lie within it. */
void sode_kv_tree_fill(const struct sode_kv_tree *tree, void *buf, size_t len, uint64_t offset);

/* The value that every tree holds for `key`. */
void sode_kv_value_of(uint64_t key, struct sode_kv_value *value);

#endif
