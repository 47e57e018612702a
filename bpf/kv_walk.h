/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The walk that both range programs make: down to the first leaf, then along the leaves. A hop's
 * data is `reading` values and then perhaps a node, so a leaf's values arrive with the next leaf.
 */

#ifndef SODE_BPF_KV_WALK_H
#define SODE_BPF_KV_WALK_H

#include "bpf/kv.h"
#include "sode/bpf.h"

struct walk {
	/* The last leaf's keys that are in the range, and where their values are. */
	sode_u64 key[SODE_KV_FANOUT];
	sode_u64 offset[SODE_KV_FANOUT];
	sode_u32 queued;
	/* This hop's values are those from `first`. */
	sode_u32 first;
	sode_u32 reading;
	/* The node to read once every queued value has been named, or 0. */
	sode_u64 node;
};

/* Queues a leaf's keys, until the chain has found `limit`. `offset` is where the leaf lies. */
static inline void
walk_leaf(struct walk *walk, struct sode_kv_cursor *cursor, const struct sode_kv_node *leaf,
	  sode_u64 offset, sode_u32 limit)
{
	for (sode_u64 slot = sode_kv_search(leaf, cursor->from); slot < SODE_KV_FANOUT; slot++) {
		sode_u64 key = leaf->key[slot];

		if (key < cursor->from || key == SODE_KV_NO_KEY) {
			continue;
		}
		if (key > cursor->to) {
			return;
		}
		if (cursor->count + walk->queued == limit) {
			cursor->from = key;
			cursor->leaf = offset;
			cursor->more = 1;
			return;
		}
		walk->key[walk->queued] = key;
		walk->offset[walk->queued++] = leaf->pointer[slot] & ~SODE_KV_POINTER_FLAG;
		if (key == cursor->to) {
			return;
		}
	}
	walk->node = leaf->next;
}

/* Names the next reads. Adjacent values share one, and the last is kept for the node. */
static inline void
walk_name_reads(struct bpf_sode *ctx, struct walk *walk)
{
	sode_u32 reads = 0, i = walk->first;

	while (i < walk->queued && reads < SODE_MAX_READS - 1) {
		sode_u64 start = walk->offset[i], end = start;

		for (; i < walk->queued && walk->offset[i] == end; i++) {
			end += SODE_KV_VALUE_SIZE;
		}
		ctx->next_addr[reads] = start;
		ctx->size[reads++] = end - start;
	}
	walk->reading = i - walk->first;
	if (i == walk->queued && walk->node != 0) {
		ctx->next_addr[reads] = walk->node;
		ctx->size[reads++] = SODE_KV_NODE_SIZE;
	}
	ctx->done = reads == 0;
}

/* Ends a hop whose values the program has used. Returns what the program should. */
static inline int
walk_advance(struct bpf_sode *ctx, struct walk *walk, struct sode_kv_cursor *cursor, sode_u32 limit)
{
	sode_u32 taken = walk->reading * SODE_KV_VALUE_SIZE;

	cursor->count += walk->reading;
	walk->first += walk->reading;
	if (taken < ctx->data_len) {
		const struct sode_kv_node *node = (const struct sode_kv_node *)(ctx->data + taken);
		sode_u64 offset = ctx->hop == 0 ? ctx->data_addr : walk->node;

		if (!sode_kv_is_node(node)) {
			return SODE_KV_BAD_NODE;
		}
		walk->queued = walk->first = 0;
		walk->node = 0;
		if (node->type == SODE_KV_INTERNAL) {
			sode_kv_step(node, cursor->from, &walk->node);
		} else {
			walk_leaf(walk, cursor, node, offset, limit);
		}
	}
	walk_name_reads(ctx, walk);
	return 0;
}

#endif
