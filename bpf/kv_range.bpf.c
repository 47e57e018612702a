/* SPDX-License-Identifier: BSD-3-Clause */

/* Returns the first SODE_KV_BATCH pairs of a range, and where to resume. */

#include "bpf/kv_walk.h"

struct scratch {
	struct sode_kv_range range;
	struct walk walk;
};

_Static_assert(sizeof(struct scratch) <= SODE_PAGE_SIZE, "the default scratch must do");

int
kv_range(struct bpf_sode *ctx)
{
	struct scratch *s = (struct scratch *)ctx->scratch;
	const struct sode_kv_value *values = (const struct sode_kv_value *)ctx->data;
	struct sode_kv_pair *pairs = &s->range.pair[s->range.cursor.count];

	for (sode_u32 i = 0; i < s->walk.reading; i++) {
		pairs[i].key = s->walk.key[s->walk.first + i];
		pairs[i].value = values[i];
	}
	return walk_advance(ctx, &s->walk, &s->range.cursor, SODE_KV_BATCH);
}
