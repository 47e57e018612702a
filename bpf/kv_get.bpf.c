/* SPDX-License-Identifier: BSD-3-Clause */

/* Looks up one key. The length of a read tells what it is, so the chain keeps no state. */

#include "bpf/kv.h"
#include "sode/bpf.h"

int
kv_get(struct bpf_sode *ctx)
{
	struct sode_kv_get *get = (struct sode_kv_get *)ctx->scratch;
	const struct sode_kv_node *node = (const struct sode_kv_node *)ctx->data;
	sode_u64 offset;
	sode_u32 length;

	if (ctx->data_len == SODE_KV_VALUE_SIZE) {
		get->value = *(const struct sode_kv_value *)ctx->data;
		get->found = 1;
		ctx->done = 1;
		return 0;
	}
	if (!sode_kv_is_node(node)) {
		return SODE_KV_BAD_NODE;
	}

	length = sode_kv_step(node, get->key, &offset);
	if (length == 0) {
		ctx->done = 1;
		return 0;
	}
	ctx->next_addr[0] = offset;
	ctx->size[0] = length;
	return 0;
}
