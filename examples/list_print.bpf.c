/* SPDX-License-Identifier: BSD-3-Clause */

/* list_sum.bpf.c, saying what it sees. */

#include <sode/bpf.h>

struct node {
	unsigned long long next;
	unsigned long long value;
};

int
list_print(struct bpf_sode *ctx)
{
	const struct node *node = (const struct node *)ctx->data;

	sode_printf("the node at %llu holds %llu\n", ctx->data_addr, node->value);
	*(unsigned long long *)ctx->scratch += node->value;
	ctx->next_addr[0] = node->next;
	ctx->done = node->next == 0;
	return 0;
}
