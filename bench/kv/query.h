/* SPDX-License-Identifier: BSD-3-Clause */

/* The questions that both clients are asked, and the right answers. */

#ifndef SODE_BENCH_KV_QUERY_H
#define SODE_BENCH_KV_QUERY_H

#include <stdbool.h>

#include "bpf/kv_tree.h"

#define BENCH_KV_SUM_KEYS 256

enum bench_kv_op {
	BENCH_KV_GET,
	/* SODE_KV_BATCH keys in a row. */
	BENCH_KV_RANGE,
	/* The sum of BENCH_KV_SUM_KEYS values in a row. */
	BENCH_KV_SUM,
	BENCH_KV_OPS,
};

/* Both ends are included. */
struct bench_kv_query {
	uint64_t from;
	uint64_t to;
};

/* Uniformly random. Every caller draws from one stream, so none repeats another's keys. */
struct bench_kv_query bench_kv_draw(const struct sode_kv_tree *tree, enum bench_kv_op op);

/* Whether `value` is the one that the tree holds for `key`. */
bool bench_kv_is_value(uint64_t key, const struct sode_kv_value *value);

/* Whether `sum` is that of the query's values. */
bool bench_kv_is_sum(const struct bench_kv_query *query, uint64_t sum);

/* Returns 0 if `right`, and else fails with a message that names the client and the query. */
int bench_kv_verdict(bool right, const char *client, const struct bench_kv_query *query);

#endif
