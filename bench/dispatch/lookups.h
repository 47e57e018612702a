/* SPDX-License-Identifier: BSD-3-Clause */

/* Gets on a BPF-KV tree of depth 5, with the light program and the heavy one. */

#ifndef SODE_BENCH_DISPATCH_LOOKUPS_H
#define SODE_BENCH_DISPATCH_LOOKUPS_H

#include "bench/dispatch/client.h"
#include "bpf/kv_tree.h"

#define BENCH_LOOKUP_HOPS 6

struct bench_heavy {
	struct bench_work work;
	const struct sode_kv_tree *tree;
	uint32_t steps;
	/* A whole chain takes the generator from x to `multiplier` * x + `increment`. */
	uint64_t multiplier;
	uint64_t increment;
};

struct bench_lookups {
	struct sode_kv_tree tree;
	struct sode_file *file;
	struct bench_work light;
	struct bench_heavy heavy;
};

/* Describes the tree, whose size the rig needs. */
void bench_lookups_init(struct bench_lookups *lookups);

/* Writes the tree and loads the programs. Call bench_lookups_close() even if this fails. */
int bench_lookups_open(struct bench_lookups *lookups, struct bench_rig *rig);
void bench_lookups_close(struct bench_lookups *lookups);

/* Sets the generator's steps at each hop. */
void bench_heavy_set_steps(struct bench_heavy *heavy, uint32_t steps);

#endif
