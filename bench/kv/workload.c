/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/kv/workload.h"

#include "bench/kv/query.h"
#include "bench/machine.h"
#include "spdk/util.h"
#include "util/error.h"

#define GETS 8192
#define RANGES 1024
#define QUICK_GETS 1024
#define QUICK_RANGES 32
#define BLOCK SODE_KV_NODE_SIZE

struct fold {
	struct bench_workload *workload;
	struct sode_kv_tree tree;
	/* For each block of the file: one more than the offset in the tree that it holds, or 0. */
	uint64_t *owners;
};

/* Where a key's value lies, or with a height from 1 for the leaf, the node that covers it. */
static uint64_t
offset_of(const struct sode_kv_tree *tree, uint32_t height, uint64_t key)
{
	for (uint32_t i = 0; i < height; i++) {
		key /= SODE_KV_FANOUT;
	}
	return tree->level_offset[tree->depth - height] +
	       key * (height > 0 ? BLOCK : SODE_KV_VALUE_SIZE);
}

/* Fails with -EEXIST if another block has its place. */
static int
place_block(struct fold *fold, uint64_t offset)
{
	uint64_t *owner = &fold->owners[offset % BENCH_KV_FOLD / BLOCK];
	struct sode_kv_node node;

	if (*owner != 0) {
		return *owner == offset + 1 ? 0 : -EEXIST;
	}
	*owner = offset + 1;
	sode_kv_tree_fill(&fold->tree, &node, BLOCK, offset);
	if (offset < fold->tree.level_offset[fold->tree.depth]) {
		node.next %= BENCH_KV_FOLD;
		for (uint32_t i = 0; i < SODE_KV_FANOUT; i++) {
			node.pointer[i] = node.pointer[i] % BENCH_KV_FOLD | SODE_KV_POINTER_FLAG;
		}
	}
	if (pwrite(fold->workload->fd, &node, BLOCK, offset % BENCH_KV_FOLD) != BLOCK) {
		return sode_fail(-ENOMEM, "cannot write the tree: %m");
	}
	return 0;
}

static int
place_query(struct fold *fold, const struct bench_kv_query *query)
{
	int rc = 0;

	for (uint32_t height = 0; height <= fold->tree.depth; height++) {
		uint64_t first = offset_of(&fold->tree, height, query->from) / BLOCK;
		uint64_t last = offset_of(&fold->tree, height, query->to) / BLOCK;

		for (uint64_t block = first; rc == 0 && block <= last; block++) {
			rc = place_block(fold, block * BLOCK);
		}
	}
	return rc;
}

/* A chain returns a batch of pairs at most, and the next resumes from the leaf where it ended. */
static int
add_range(struct fold *fold, struct bench_kv_query query)
{
	struct bench_request request = {
		.length = BLOCK, .input = &query, .input_len = sizeof(query)};
	int rc = 0;

	for (; rc == 0 && query.from <= query.to; query.from += SODE_KV_BATCH) {
		uint64_t pairs = spdk_min(query.to - query.from + 1, SODE_KV_BATCH);

		request.result_len = SODE_KV_RANGE_RESULT(pairs);
		rc = bench_workload_add(fold->workload, &request);
		request.follows = true;
		request.offset =
			offset_of(&fold->tree, 1, query.from + SODE_KV_BATCH) % BENCH_KV_FOLD;
	}
	return rc;
}

static int
add_queries(struct fold *fold, uint32_t range, bool quick)
{
	unsigned short seed[3] = {fold->tree.depth, range, 0x50de};
	uint32_t more = range > 0 ? range - 1 : 0;
	uint32_t gets = quick ? QUICK_GETS : GETS, ranges = quick ? QUICK_RANGES : RANGES;
	int rc = 0;

	while ((rc == 0 || rc == -EEXIST) &&
	       fold->workload->totals.requests < (range > 0 ? ranges : gets)) {
		uint64_t from = erand48(seed) * (fold->tree.keys - more);
		struct bench_kv_query query = {from, from + more};
		struct bench_request get = {.length = BLOCK,
					    .input = &from,
					    .input_len = sizeof(from),
					    .result_len = sizeof(struct sode_kv_get)};

		rc = place_query(fold, &query);
		if (rc == 0) {
			rc = range > 0 ? add_range(fold, query)
				       : bench_workload_add(fold->workload, &get);
		}
	}
	return rc;
}

static bool
is_right(const struct bench_request *request, bool is_range)
{
	const struct sode_kv_range *range = (const struct sode_kv_range *)request->answer;
	struct sode_kv_get get;
	uint64_t from;
	bool right;

	memcpy(&from, request->input, sizeof(from));
	if (!is_range) {
		memcpy(&get, request->answer, sizeof(get));
		return get.found && bench_kv_is_value(from, &get.value);
	}
	right = SODE_KV_RANGE_RESULT(range->cursor.count) == request->result_len;
	for (uint32_t i = 0; right && i < range->cursor.count; i++) {
		right = bench_kv_is_value(from + i, &range->pair[i].value);
	}
	return right;
}

/* Real runs are checked against the reference run, and that against what the tree must hold. */
static int
check_answers(const struct bench_workload *workload, bool is_range)
{
	for (uint32_t i = 0; i < workload->count; i++) {
		if (!is_right(&workload->requests[i], is_range)) {
			return sode_fail(-EBADMSG, "%s gave a wrong answer in the reference run",
					 workload->program_path);
		}
	}
	return 0;
}

int
bench_kv_workload(struct bench_workload *workload, uint32_t depth, uint32_t range, bool quick)
{
	struct fold fold = {.workload = workload};
	char path[PATH_MAX];
	int rc;

	sode_kv_tree_init(&fold.tree, depth, 0);
	bench_built_path(range > 0 ? "bpf/kv_range.o" : "bpf/kv_get.o", path);
	if ((rc = bench_workload_open(workload, path, NULL)) != 0 ||
	    (rc = bench_workload_create_file(workload, spdk_min(fold.tree.size, BENCH_KV_FOLD))) !=
		    0) {
		return rc;
	}
	fold.owners = calloc(BENCH_KV_FOLD / BLOCK, sizeof(*fold.owners));
	rc = fold.owners != NULL ? add_queries(&fold, range, quick) : sode_fail_nomem();
	free(fold.owners);
	if (rc != 0 || (rc = bench_workload_run_reference(workload)) != 0) {
		return rc;
	}
	return check_answers(workload, range > 0);
}
