/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds the longest route that matches an IPv4 address, one node at each hop. */

#include <sode/bpf.h>

#include "trie.h"

int
trie_get(struct bpf_sode *ctx)
{
	const struct trie_node *node = (const struct trie_node *)ctx->data;
	struct trie_query *query = (struct trie_query *)ctx->scratch;
	const struct trie_slot *slot;
	unsigned char byte;

	if (ctx->hop == 8) {
		return 1; /* Deeper than an address is long: the file is damaged. */
	}
	byte = query->address[ctx->hop / 2];
	slot = &node->slots[ctx->hop % 2 == 0 ? byte >> 4 : byte & 15];
	if (slot->gateway != 0) {
		query->gateway = slot->gateway;
	}
	ctx->next_addr[0] = slot->child * sizeof(*node);
	ctx->size[0] = sizeof(*node);
	ctx->done = slot->child == 0;
	return 0;
}
