/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A query goes down the tree as a span of the file: the nodes of one level that cover its keys.
 * Levels lie in key order, so a span is always one read, and a range takes no more than a get.
 */

#include "bench/kv/baseline.h"

#include "spdk/env.h"
#include "spdk/util.h"
#include "util/error.h"

/* The longest span, at any alignment. The odd block also spreads the slots over the cache's sets.
 */
#define BUFFER_SIZE (BENCH_KV_SUM_KEYS * SODE_KV_VALUE_SIZE + BENCH_BLOCK_SIZE)

/* One query in flight. */
struct slot {
	struct baseline *baseline;
	struct bench_kv_query query;
	/* The span's level, which is the tree's depth for values, and its file offsets. */
	uint32_t level;
	uint64_t start;
	uint64_t end;
	uint64_t sum;
	char *buffer;
};

struct baseline {
	struct bench_variant variant;
	struct bench_kv_baseline_opts opts;
	/* The start of the file, up to the first level that is not cached. */
	char *cache;
	char *buffers;
	struct slot slots[BENCH_MAX_IN_FLIGHT];
};

static struct baseline *
baseline_of(struct bench_variant *variant)
{
	return SPDK_CONTAINEROF(variant, struct baseline, variant);
}

static uint64_t
child_of(const struct sode_kv_node *node, uint64_t key)
{
	/* The node has just come from another core: fetch its lines at once, not as the search
	 * goes. */
	for (size_t line = 0; line < sizeof(*node); line += SPDK_CACHE_LINE_SIZE) {
		__builtin_prefetch((const char *)node + line);
	}
	return node->pointer[sode_kv_search(node, key)] & ~SODE_KV_POINTER_FLAG;
}

/* Moves the span down a level. `nodes` holds its bytes. */
static void
descend(struct slot *slot, const void *nodes)
{
	const struct sode_kv_node *first = nodes;
	const struct sode_kv_node *last = first + (slot->end - slot->start) / sizeof(*first) - 1;

	slot->start = child_of(first, slot->query.from);
	slot->end =
		slot->query.to == slot->query.from ? slot->start : child_of(last, slot->query.to);
	slot->end += first->type == SODE_KV_LEAF ? SODE_KV_VALUE_SIZE : SODE_KV_NODE_SIZE;
	slot->level++;
}

static const struct sode_kv_value *
values_of(const struct slot *slot)
{
	return (const struct sode_kv_value *)(slot->buffer + slot->start % BENCH_BLOCK_SIZE);
}

static uint64_t
add_values(const struct slot *slot)
{
	const struct sode_kv_value *value = values_of(slot);
	uint64_t sum = 0;

	for (uint64_t at = slot->start; at < slot->end; at += sizeof(*value), value++) {
		const char *digit = &value->text[SODE_KV_VALUE_SIZE - 2];

		for (uint64_t weight = 1; digit >= value->text && *digit != ' '; weight *= 10) {
			sum += (*digit-- - '0') * weight;
		}
	}
	return sum;
}

static void span_was_read(void *arg, const struct spdk_nvme_cpl *cpl);

static int
read_span(struct slot *slot)
{
	struct baseline *baseline = slot->baseline;
	uint64_t start = SPDK_ALIGN_FLOOR(slot->start, BENCH_BLOCK_SIZE);
	uint64_t len = SPDK_ALIGN_CEIL(slot->end, BENCH_BLOCK_SIZE) - start;

	if (len > BUFFER_SIZE) {
		return sode_fail(-EBADMSG, "the baseline read a node that is not the tree's");
	}
	return bench_plain_read(baseline->opts.plain, baseline->variant.tuning, slot->buffer, len,
				baseline->opts.address + start, span_was_read, slot);
}

static void
span_was_read(void *arg, const struct spdk_nvme_cpl *cpl)
{
	struct slot *slot = arg;
	struct baseline *baseline = slot->baseline;
	int rc = bench_plain_status(cpl);

	if (rc == 0 && slot->level < baseline->opts.tree->depth) {
		descend(slot, slot->buffer);
		rc = read_span(slot);
		if (rc == 0) {
			return;
		}
	} else if (rc == 0 && baseline->opts.op == BENCH_KV_SUM) {
		slot->sum = add_values(slot);
	}
	bench_complete(&baseline->variant, slot - baseline->slots, rc);
}

static int
baseline_start(struct bench_variant *variant, uint32_t index)
{
	struct baseline *baseline = baseline_of(variant);
	const struct sode_kv_tree *tree = baseline->opts.tree;
	struct slot *slot = &baseline->slots[index];

	slot->query = bench_kv_draw(tree, baseline->opts.op);
	if (baseline->opts.skip_index) {
		slot->level = tree->depth;
		slot->start =
			tree->level_offset[tree->depth] + slot->query.from * SODE_KV_VALUE_SIZE;
		slot->end = slot->start + SODE_KV_VALUE_SIZE;
	} else {
		slot->level = 0;
		slot->start = 0;
		slot->end = SODE_KV_NODE_SIZE;
	}
	while (slot->level < baseline->opts.cached_levels) {
		descend(slot, baseline->cache + slot->start);
	}
	return read_span(slot);
}

static int
baseline_poll(struct bench_variant *variant)
{
	return bench_plain_poll(baseline_of(variant)->opts.plain, variant->tuning);
}

static int
baseline_check(struct bench_variant *variant, uint32_t index)
{
	struct baseline *baseline = baseline_of(variant);
	const struct slot *slot = &baseline->slots[index];
	uint64_t count = slot->query.to - slot->query.from + 1;
	bool right = slot->end - slot->start == count * SODE_KV_VALUE_SIZE;

	if (baseline->opts.op == BENCH_KV_SUM) {
		right = right && bench_kv_is_sum(&slot->query, slot->sum);
	} else {
		for (uint64_t i = 0; right && i < count; i++) {
			right = bench_kv_is_value(slot->query.from + i, &values_of(slot)[i]);
		}
	}
	return bench_kv_verdict(right, "the baseline", &slot->query);
}

static void
baseline_get_traffic(struct bench_variant *variant, struct bench_traffic *traffic)
{
	*traffic = baseline_of(variant)->opts.plain->traffic;
}

static const struct bench_variant_ops g_ops = {
	.start = baseline_start,
	.poll = baseline_poll,
	.check = baseline_check,
	.get_traffic = baseline_get_traffic,
};

int
bench_kv_baseline_create(struct bench_variant **variant)
{
	struct baseline *baseline = calloc(1, sizeof(*baseline));

	if (baseline == NULL) {
		return sode_fail_nomem();
	}
	baseline->buffers =
		spdk_dma_zmalloc(BENCH_MAX_IN_FLIGHT * BUFFER_SIZE, BENCH_BLOCK_SIZE, NULL);
	if (baseline->buffers == NULL) {
		free(baseline);
		return sode_fail_nomem();
	}
	for (uint32_t i = 0; i < BENCH_MAX_IN_FLIGHT; i++) {
		baseline->slots[i].baseline = baseline;
		baseline->slots[i].buffer = baseline->buffers + i * BUFFER_SIZE;
	}
	baseline->variant.ops = &g_ops;
	*variant = &baseline->variant;
	return 0;
}

void
bench_kv_baseline_free(struct bench_variant *variant)
{
	if (variant != NULL) {
		struct baseline *baseline = baseline_of(variant);

		spdk_dma_free(baseline->buffers);
		free(baseline->cache);
		free(baseline);
	}
}

int
bench_kv_baseline_set(struct bench_variant *variant, const struct bench_kv_baseline_opts *opts)
{
	struct baseline *baseline = baseline_of(variant);
	size_t cached = opts->tree->level_offset[opts->cached_levels];

	baseline->opts = *opts;
	if (cached == 0) {
		return 0;
	}
	free(baseline->cache);
	baseline->cache = aligned_alloc(SODE_KV_NODE_SIZE, cached);
	if (baseline->cache == NULL) {
		return sode_fail_nomem();
	}
	sode_kv_tree_fill(opts->tree, baseline->cache, cached, 0);
	return 0;
}
