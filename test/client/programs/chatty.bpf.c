/* SPDX-License-Identifier: BSD-3-Clause */

#include "chatty.h"

#include "sode/bpf.h"

int
chatty(struct bpf_sode *ctx)
{
	const struct chatty *chatty = (struct chatty *)ctx->scratch;

	sode_printf("%*u:%d\n", chatty->width, ctx->hop, ctx->job);
	ctx->done = ctx->hop + 1 == chatty->hops;
	if (ctx->done && ctx->job + 1 == chatty->strays) {
		ctx->data[1 << 20] = 1;
	}
	if (ctx->job < (int)ctx->job_count) {
		ctx->results[ctx->job] = 100 + ctx->job;
		return 0;
	}
	for (unsigned int i = 0; i < chatty->marks; i++) {
		((volatile char *)ctx->scratch)[sizeof(*chatty) + i] = (char)(ctx->hop + 1);
	}
	ctx->next_addr[0] = ctx->hop % 100;
	ctx->size[0] = 8;
	ctx->size[1] = 16;
	return 0;
}
