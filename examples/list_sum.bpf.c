/* SPDX-License-Identifier: BSD-3-Clause */

/* Adds up a linked list, one node at each hop. The scratch holds the sum. */

#include <sode/bpf.h>

struct node {
	unsigned long long next;
	unsigned long long value;
};

int
list_sum(struct bpf_sode *ctx)
{
	const struct node *node = (const struct node *)ctx->data;

	*(unsigned long long *)ctx->scratch += node->value;
	ctx->next_addr[0] = node->next;
	ctx->size[0] = sizeof(*node);
	ctx->done = node->next == 0;
	return 0;
}
