/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/kv/chain.h"

#include "spdk/util.h"
#include "util/error.h"

/* One query in flight. */
struct slot {
	struct sode_request request;
	struct bench_kv_query query;
	/* Every program's input starts with the first key. */
	union {
		struct bench_kv_query query;
		struct sode_kv_get get;
	} input;
	union {
		struct sode_kv_get get;
		struct sode_kv_range range;
		struct sode_kv_range_sum sum;
	} result;
};

struct chain {
	struct bench_variant variant;
	struct bench_kv_chain_opts opts;
	struct sode_program *programs[BENCH_KV_OPS];
	struct sode_queue *queue;
	struct slot slots[BENCH_MAX_IN_FLIGHT];
};

static const struct {
	const char *name;
	uint32_t input_len;
	uint32_t result_len;
} g_programs[BENCH_KV_OPS] = {
	[BENCH_KV_GET] = {"kv_get", sizeof(uint64_t), sizeof(struct sode_kv_get)},
	[BENCH_KV_RANGE] = {"kv_range", SODE_KV_RANGE_INPUT, sizeof(struct sode_kv_range)},
	[BENCH_KV_SUM] = {"kv_range_sum", SODE_KV_RANGE_INPUT, sizeof(struct sode_kv_range_sum)},
};

static struct chain *
chain_of(struct bench_variant *variant)
{
	return SPDK_CONTAINEROF(variant, struct chain, variant);
}

static void
chain_done(struct sode_request *request, int status, void *arg)
{
	struct chain *chain = arg;

	bench_complete(&chain->variant,
		       SPDK_CONTAINEROF(request, struct slot, request) - chain->slots, status);
}

static int
chain_start(struct bench_variant *variant, uint32_t index)
{
	struct chain *chain = chain_of(variant);
	struct slot *slot = &chain->slots[index];

	slot->query = bench_kv_draw(chain->opts.tree, chain->opts.op);
	if (chain->opts.op == BENCH_KV_GET) {
		slot->input.get.key = slot->query.from;
	} else {
		slot->input.query = slot->query;
	}
	return sode_submit(chain->queue, &slot->request, chain_done, chain);
}

static int
chain_poll(struct bench_variant *variant)
{
	return sode_poll(chain_of(variant)->queue);
}

static bool
is_range(const struct bench_kv_query *query, const struct sode_kv_range *range)
{
	bool right = range->cursor.count == SODE_KV_BATCH && !range->cursor.more;

	for (uint32_t i = 0; right && i < SODE_KV_BATCH; i++) {
		right = range->pair[i].key == query->from + i &&
			bench_kv_is_value(query->from + i, &range->pair[i].value);
	}
	return right;
}

static int
chain_check(struct bench_variant *variant, uint32_t index)
{
	struct chain *chain = chain_of(variant);
	const struct slot *slot = &chain->slots[index];
	bool right;

	switch (chain->opts.op) {
	case BENCH_KV_GET:
		right = slot->result.get.found &&
			bench_kv_is_value(slot->query.from, &slot->result.get.value);
		break;
	case BENCH_KV_RANGE:
		right = is_range(&slot->query, &slot->result.range);
		break;
	default:
		right = bench_kv_is_sum(&slot->query, slot->result.sum.sum);
		break;
	}
	return bench_kv_verdict(right, "a chain", &slot->query);
}

static void
chain_get_traffic(struct bench_variant *variant, struct bench_traffic *traffic)
{
	bench_queue_traffic(chain_of(variant)->queue, traffic);
}

static const struct bench_variant_ops g_ops = {
	.start = chain_start,
	.poll = chain_poll,
	.check = chain_check,
	.get_traffic = chain_get_traffic,
};

int
bench_kv_chain_create(struct bench_rig *rig, struct bench_variant **variant)
{
	struct chain *chain = calloc(1, sizeof(*chain));
	int rc = 0;

	if (chain == NULL) {
		return sode_fail_nomem();
	}
	chain->variant.ops = &g_ops;
	for (int op = 0; rc == 0 && op < BENCH_KV_OPS; op++) {
		rc = bench_rig_load_program(rig, g_programs[op].name, &chain->programs[op]);
	}
	if (rc != 0 || (rc = sode_queue_create(rig->conn, NULL, &chain->queue)) != 0) {
		bench_kv_chain_free(&chain->variant);
		return rc;
	}
	*variant = &chain->variant;
	return 0;
}

void
bench_kv_chain_free(struct bench_variant *variant)
{
	if (variant != NULL) {
		struct chain *chain = chain_of(variant);

		sode_queue_destroy(chain->queue);
		for (int op = 0; op < BENCH_KV_OPS; op++) {
			sode_program_free(chain->programs[op]);
		}
		free(chain);
	}
}

void
bench_kv_chain_set(struct bench_variant *variant, const struct bench_kv_chain_opts *opts)
{
	struct chain *chain = chain_of(variant);

	chain->opts = *opts;
	for (uint32_t i = 0; i < BENCH_MAX_IN_FLIGHT; i++) {
		struct slot *slot = &chain->slots[i];

		*slot = (struct slot){};
		slot->request = (struct sode_request){
			.size = sizeof(slot->request),
			.program = chain->programs[opts->op],
			.files = &chain->opts.file,
			.input = &slot->input,
			.input_len = g_programs[opts->op].input_len,
			.result = &slot->result,
			.result_len = g_programs[opts->op].result_len,
			.placement = opts->placement,
		};
		if (opts->large) {
			/* Not zeros, which libsode would trim. */
			memset(&slot->input.get.value, '?', sizeof(slot->input.get.value));
			slot->request.input_len = sizeof(slot->input.get);
		}
	}
}

uint64_t
bench_kv_chain_count(struct bench_variant *variant)
{
	struct sode_queue_stats stats = {.size = sizeof(stats)};

	sode_queue_get_stats(chain_of(variant)->queue, &stats);
	return stats.chains;
}
