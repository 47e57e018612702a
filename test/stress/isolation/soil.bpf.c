/* SPDX-License-Identifier: BSD-3-Clause */

/* Leaves the input's first word wherever it can. Its second is what the second hop returns. */

#include "sode/bpf.h"

static volatile unsigned long long g_variables[512];

int
soil(struct bpf_sode *ctx)
{
	const unsigned long long *input = (const unsigned long long *)ctx->scratch;
	unsigned long long canary = input[0], status = input[1];
	unsigned long long *word = (unsigned long long *)(ctx + 1);
	unsigned long long *end = (unsigned long long *)(ctx->data + ctx->data_len);
	int hop = ctx->hop;

	sode_printf("%.4000s", ctx->data);
	g_variables[0] = canary;
	for (int i = 0; i < SODE_MAX_JOBS; i++) {
		ctx->results[i] = canary;
	}
	ctx->done = hop;
	/* The second hop's arena is smaller than what the first has soiled. */
	ctx->size[0] = 8;
	for (; word < end; word++) {
		*word = word == &input[1] ? status : canary;
	}
	return hop * status;
}
