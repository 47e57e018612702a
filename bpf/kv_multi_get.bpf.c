/* SPDX-License-Identifier: BSD-3-Clause */

/* Looks up several keys. Each hop advances the first SODE_MAX_READS unfinished lookups. */

#include "bpf/kv.h"
#include "sode/bpf.h"

struct scratch {
	struct sode_kv_multi_get get;
	/* Each lookup's next read. The length is 0 once it has finished. */
	sode_u64 offset[SODE_KV_BATCH];
	sode_u32 length[SODE_KV_BATCH];
};

_Static_assert(sizeof(struct scratch) <= SODE_PAGE_SIZE, "the default scratch must do");

static int
descend(struct scratch *s, sode_u32 i, const char *data)
{
	const struct sode_kv_node *node = (const struct sode_kv_node *)data;

	if (!sode_kv_is_node(node)) {
		return SODE_KV_BAD_NODE;
	}
	s->length[i] = sode_kv_step(node, s->get.key[i], &s->offset[i]);
	return 0;
}

static int
take_root(const struct bpf_sode *ctx, struct scratch *s)
{
	int rc = 0;

	for (sode_u32 i = 0; i < s->get.count && rc == 0; i++) {
		rc = descend(s, i, ctx->data);
	}
	return rc;
}

/* The reads lie in the order in which name_reads() chose them. */
static int
take_reads(const struct bpf_sode *ctx, struct scratch *s)
{
	sode_u32 taken = 0;
	int rc = 0;

	for (sode_u32 i = 0; i < s->get.count && taken < ctx->data_len && rc == 0; i++) {
		const char *data = ctx->data + taken;

		taken += s->length[i];
		if (s->length[i] == SODE_KV_NODE_SIZE) {
			rc = descend(s, i, data);
		} else if (s->length[i] == SODE_KV_VALUE_SIZE) {
			s->get.value[i] = *(const struct sode_kv_value *)data;
			s->get.found |= 1U << i;
			s->length[i] = 0;
		}
	}
	return rc;
}

static void
name_reads(struct bpf_sode *ctx, const struct scratch *s)
{
	sode_u32 reads = 0;

	for (sode_u32 i = 0; i < s->get.count && reads < SODE_MAX_READS; i++) {
		if (s->length[i] != 0) {
			ctx->next_addr[reads] = s->offset[i];
			ctx->size[reads++] = s->length[i];
		}
	}
	ctx->done = reads == 0;
}

int
kv_multi_get(struct bpf_sode *ctx)
{
	struct scratch *s = (struct scratch *)ctx->scratch;
	int rc;

	if (s->get.count > SODE_KV_BATCH) {
		return SODE_KV_BAD_INPUT;
	}
	rc = ctx->hop == 0 ? take_root(ctx, s) : take_reads(ctx, s);
	if (rc == 0) {
		name_reads(ctx, s);
	}
	return rc;
}
