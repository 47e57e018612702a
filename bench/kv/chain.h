/* SPDX-License-Identifier: BSD-3-Clause */

/* BPF-KV as chains, through the public API and the shipped programs. */

#ifndef SODE_BENCH_KV_CHAIN_H
#define SODE_BENCH_KV_CHAIN_H

#include "bench/kv/query.h"
#include "bench/rig.h"

struct bench_kv_chain_opts {
	const struct sode_kv_tree *tree;
	struct sode_file *file;
	enum bench_kv_op op;
	/* NULL is the bdev's. */
	const char *placement;
	/* Send a get's whole scratch, which is too large to travel inside the command. */
	bool large;
};

/* Loads the programs and creates a queue, on a rig that is mounted. */
int bench_kv_chain_create(struct bench_rig *rig, struct bench_variant **variant);
void bench_kv_chain_free(struct bench_variant *variant);

/* Sets the work of the rounds to come. */
void bench_kv_chain_set(struct bench_variant *variant, const struct bench_kv_chain_opts *opts);

/* How many chains it has run. */
uint64_t bench_kv_chain_count(struct bench_variant *variant);

#endif
