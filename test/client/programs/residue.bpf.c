/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Looks for bytes that another request left behind, and then leaves its own wherever it can.
 * The scratch's first word is a count of hops on the way in, and of such bytes on the way out.
 */

#include "sode/bpf.h"

static volatile unsigned char g_variables[1024];

static unsigned long long
count_and_soil(volatile void *area, unsigned int from, unsigned int to)
{
	volatile unsigned char *bytes = area;
	unsigned long long count = 0;

	for (unsigned int i = from; i < to; i++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.*): what the stack starts as is the point. */
		count += bytes[i] != 0;
		bytes[i] = 0xEE;
	}
	return count;
}

int
residue(struct bpf_sode *ctx)
{
	unsigned long long *word = (unsigned long long *)ctx->scratch;
	unsigned char stack[256];

	if (ctx->hop + 1 < *word) {
		return 0;
	}
	/* Hides from the compiler that nothing has written to the array. */
	__asm__ volatile("" : : "r"(stack) : "memory");
	*word = count_and_soil(stack, 0, sizeof(stack)) +
		count_and_soil(g_variables, 0, sizeof(g_variables)) +
		count_and_soil(ctx->reserved, 0, sizeof(ctx->reserved)) +
		count_and_soil(ctx->scratch, sizeof(*word), ctx->scratch_len) +
		count_and_soil(ctx->data, ctx->data_len, SODE_PAGE_SIZE);
	ctx->done = 1;
	return 0;
}
