/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/kv/query.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

struct bench_kv_query
bench_kv_draw(const struct sode_kv_tree *tree, enum bench_kv_op op)
{
	static const uint64_t spans[BENCH_KV_OPS] = {
		[BENCH_KV_GET] = 1,
		[BENCH_KV_RANGE] = SODE_KV_BATCH,
		[BENCH_KV_SUM] = BENCH_KV_SUM_KEYS,
	};
	uint64_t from = drand48() * (tree->keys - spans[op] + 1);

	return (struct bench_kv_query){from, from + spans[op] - 1};
}

bool
bench_kv_is_value(uint64_t key, const struct sode_kv_value *value)
{
	struct sode_kv_value expected;

	sode_kv_value_of(key, &expected);
	return memcmp(value, &expected, sizeof(expected)) == 0;
}

bool
bench_kv_is_sum(const struct bench_kv_query *query, uint64_t sum)
{
	return sum == (query->from + query->to) * (query->to - query->from + 1) / 2;
}

int
bench_kv_verdict(bool right, const char *client, const struct bench_kv_query *query)
{
	if (!right) {
		return sode_fail(-EBADMSG,
				 "%s gave a wrong answer for keys %" PRIu64 " to %" PRIu64, client,
				 query->from, query->to);
	}
	return 0;
}
