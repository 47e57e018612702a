/* SPDX-License-Identifier: BSD-3-Clause */

/* BPF-KV as plain reads and native code: one read for each level, and one for the values. */

#ifndef SODE_BENCH_KV_BASELINE_H
#define SODE_BENCH_KV_BASELINE_H

#include "bench/kv/query.h"
#include "bench/plain.h"

struct bench_kv_baseline_opts {
	struct bench_plain *plain;
	const struct sode_kv_tree *tree;
	/* Where the tree's file starts on the namespace. */
	uint64_t address;
	enum bench_kv_op op;
	/* How many of the top levels to keep in memory. Fewer than the tree has. */
	uint32_t cached_levels;
	/* Read only the value's block, as if its place were known: one plain read, checked. */
	bool skip_index;
};

/* Its tunings are those of bench_plain_tunings(). Free it after closing its link. */
int bench_kv_baseline_create(struct bench_variant **variant);
void bench_kv_baseline_free(struct bench_variant *variant);

/* Sets the work of the rounds to come. */
int bench_kv_baseline_set(struct bench_variant *variant, const struct bench_kv_baseline_opts *opts);

#endif
