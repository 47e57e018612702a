/* SPDX-License-Identifier: BSD-3-Clause */

#include "bpf/kv_tree.h"

#include <errno.h>
#include <string.h>

#define VALUES_PER_BLOCK (SODE_KV_NODE_SIZE / SODE_KV_VALUE_SIZE)

union block {
	struct sode_kv_node node;
	struct sode_kv_value value[VALUES_PER_BLOCK];
};

_Static_assert(sizeof(union block) == SODE_KV_NODE_SIZE, "a node fills a block");

int
sode_kv_tree_init(struct sode_kv_tree *tree, uint32_t depth, uint32_t root_children)
{
	uint64_t width = 1;

	if (depth < 1 || depth > SODE_KV_MAX_DEPTH || root_children > SODE_KV_FANOUT) {
		return -EINVAL;
	}
	*tree = (struct sode_kv_tree){
		.depth = depth,
		.root_children = root_children ? root_children : SODE_KV_FANOUT,
	};
	for (uint32_t level = 0; level < depth; level++) {
		tree->level_offset[level + 1] =
			tree->level_offset[level] + width * SODE_KV_NODE_SIZE;
		width *= level == 0 ? tree->root_children : SODE_KV_FANOUT;
	}
	tree->keys = width;
	tree->size = tree->level_offset[depth] +
		     (width + VALUES_PER_BLOCK - 1) / VALUES_PER_BLOCK * SODE_KV_NODE_SIZE;
	return 0;
}

void
sode_kv_value_of(uint64_t key, struct sode_kv_value *value)
{
	char *digit = &value->text[SODE_KV_VALUE_SIZE - 1];

	memset(value->text, ' ', SODE_KV_VALUE_SIZE);
	*digit = '\0';
	do {
		*--digit = (char)('0' + key % 10);
		key /= 10;
	} while (key != 0);
}

static void
make_node(const struct sode_kv_tree *tree, uint64_t offset, struct sode_kv_node *node)
{
	uint32_t level = tree->depth - 1, used;
	uint64_t keys_per_slot = 1, first_child, child_size, below;

	for (; offset < tree->level_offset[level]; level--) {
		keys_per_slot *= SODE_KV_FANOUT;
	}
	used = level == 0 ? tree->root_children : SODE_KV_FANOUT;
	first_child = (offset - tree->level_offset[level]) / SODE_KV_NODE_SIZE * SODE_KV_FANOUT;
	below = tree->level_offset[level + 1];

	node->next = offset + SODE_KV_NODE_SIZE < below ? offset + SODE_KV_NODE_SIZE : 0;
	node->type = level == tree->depth - 1 ? SODE_KV_LEAF : SODE_KV_INTERNAL;
	child_size = node->type == SODE_KV_LEAF ? SODE_KV_VALUE_SIZE : SODE_KV_NODE_SIZE;
	for (uint32_t slot = 0; slot < SODE_KV_FANOUT; slot++) {
		uint64_t child = first_child + (slot < used ? slot : used - 1);

		node->key[slot] = slot < used ? child * keys_per_slot : SODE_KV_NO_KEY;
		node->pointer[slot] = (below + child * child_size) | SODE_KV_POINTER_FLAG;
	}
}

static void
make_block(const struct sode_kv_tree *tree, uint64_t offset, union block *block)
{
	uint64_t values = tree->level_offset[tree->depth];

	if (offset < values) {
		make_node(tree, offset, &block->node);
		return;
	}
	/* The numbering runs on past the last key, to fill its block. */
	for (uint32_t i = 0; i < VALUES_PER_BLOCK; i++) {
		sode_kv_value_of((offset - values) / SODE_KV_VALUE_SIZE + i, &block->value[i]);
	}
}

void
sode_kv_tree_fill(const struct sode_kv_tree *tree, void *buf, size_t len, uint64_t offset)
{
	union block block;

	for (size_t done = 0, part; done < len; done += part) {
		size_t skip = (offset + done) % sizeof(block);

		part = len - done < sizeof(block) - skip ? len - done : sizeof(block) - skip;
		make_block(tree, offset + done - skip, &block);
		memcpy((char *)buf + done, (char *)&block + skip, part);
	}
}
