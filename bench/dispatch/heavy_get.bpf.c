/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/dispatch/heavy_get.h"

#include "sode/bpf.h"

int
heavy_get(struct bpf_sode *ctx)
{
	struct bench_heavy_get *get = (struct bench_heavy_get *)ctx->scratch;
	sode_u64 offset;

	get->state = bench_heavy_step(ctx->hop == 0 ? get->key : get->state, get->steps);
	if (ctx->data_len == SODE_KV_VALUE_SIZE) {
		get->value = *(const struct sode_kv_value *)ctx->data;
		ctx->done = 1;
		return 0;
	}
	ctx->size[0] = sode_kv_step((const struct sode_kv_node *)ctx->data, get->key, &offset);
	ctx->next_addr[0] = offset;
	return ctx->size[0] == 0;
}
