/* SPDX-License-Identifier: BSD-3-Clause */

/* Adds up the first SODE_KV_SUM_BATCH values of a range, and returns where to resume. */

#include "bpf/kv_walk.h"

struct scratch {
	struct sode_kv_range_sum range;
	struct walk walk;
};

/* Reads from the right, so as not to cross the padding. */
static sode_u64
number_in(const struct sode_kv_value *value)
{
	sode_u64 number = 0, weight = 1;

	for (long i = SODE_KV_VALUE_SIZE - 2; i >= 0; i--) {
		unsigned char digit = value->text[i] - '0';

		if (digit > 9) {
			break;
		}
		number += digit * weight;
		weight *= 10;
	}
	return number;
}

int
kv_range_sum(struct bpf_sode *ctx)
{
	struct scratch *s = (struct scratch *)ctx->scratch;
	const struct sode_kv_value *values = (const struct sode_kv_value *)ctx->data;

	for (sode_u32 i = 0; i < s->walk.reading; i++) {
		s->range.sum += number_in(&values[i]);
	}
	return walk_advance(ctx, &s->walk, &s->range.cursor, SODE_KV_SUM_BATCH);
}
