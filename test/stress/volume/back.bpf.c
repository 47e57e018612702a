/* SPDX-License-Identifier: BSD-3-Clause */

/* Follows the pages of clerk.c's weave() back to the first, and sums their numbers. */

#include "sode/bpf.h"

int
back(struct bpf_sode *ctx)
{
	const unsigned long long *page = (const unsigned long long *)ctx->data;

	*(unsigned long long *)ctx->scratch += page[1];
	ctx->done = page[1] == 0;
	ctx->next_addr[0] = page[0];
	return 0;
}
