/* SPDX-License-Identifier: BSD-3-Clause */

/* The BPF-KV programs. An input is a query, and then the file. */

#include "bpf/kv_tree.h"
#include "store.h"

int kv_get(struct bpf_sode *ctx), kv_multi_get(struct bpf_sode *ctx);
int kv_range(struct bpf_sode *ctx), kv_range_sum(struct bpf_sode *ctx);

#define PROGRAMS 4

static struct store_program g_programs[PROGRAMS] = {
	{.path = "bpf/kv_get.o", .native = kv_get},
	{.path = "bpf/kv_multi_get.o", .native = kv_multi_get},
	{.path = "bpf/kv_range.o", .native = kv_range},
	{.path = "bpf/kv_range_sum.o", .native = kv_range_sum},
};

struct query {
	uint64_t program;
	/* A key; a count and a key; or a range. */
	uint64_t input[2];
};

void
fuzz_start(void)
{
	static uint8_t file[8192];
	struct sode_kv_tree tree;

	FUZZ_CHECK(sode_kv_tree_init(&tree, 2, 2) == 0 && tree.size <= sizeof(file));
	sode_kv_tree_fill(&tree, file, tree.size, 0);
	for (uint64_t program = 0; program < PROGRAMS; program++) {
		fuzz_seed(&(struct query){program, {20, 55}}, sizeof(struct query), file,
			  tree.size);
	}
}

bool
fuzz_one(struct fuzz_input input)
{
	struct query query;

	fuzz_take(&input, &query, sizeof(query));
	return store_run(&g_programs[query.program % PROGRAMS],
			 &(struct store_request){.file = input,
						 .length = SODE_KV_NODE_SIZE,
						 .input = query.input,
						 .input_len = sizeof(query.input)});
}
