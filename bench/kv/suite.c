/* SPDX-License-Identifier: BSD-3-Clause */

/* The kv suite: which trees are loaded on which targets, and the cases that run on each. */

#include <err.h>

#include "bench/kv/baseline.h"
#include "bench/kv/chain.h"
#include "bench/kv/compare.h"
#include "spdk/env.h"
#include "spdk/util.h"
#include "util/error.h"

#define MAX_DEPTH 6
/* Each of the root's children takes 72 MiB at depth 5, and 2.2 GiB at depth 6, on each disk. */
#define QUICK_DEPTH_5_CHILDREN 3
#define DEPTH_6_CHILDREN 2
/* The tree whose values the single plain reads fetch. */
#define READS_DEPTH 4
#define LOAD_CHUNK (4 * BENCH_MIB)

struct kv_case {
	const struct bench_table *table;
	const char *label;
	uint32_t depth;
	enum bench_kv_op op;
	const char *placement;
	uint32_t cached_levels;
	bool large;
	bool headline;
};

/* One run of a target. */
struct kv_plan {
	const char *label;
	/* Ends with a NULL table. */
	const struct kv_case *cases;
	bool passthru;
	bool plain_reads;
	bool full_only;
};

/* A tree on both disks. Its depth is 0 if the plan has no use for it. */
struct kv_store {
	struct sode_kv_tree tree;
	uint64_t bare_address;
	struct sode_file *file;
};

struct kv_run {
	const struct bench_context *context;
	struct bench_rig rig;
	/* By depth. */
	struct kv_store stores[MAX_DEPTH + 1];
	void *chunk;
	struct bench_variant *baseline;
	struct bench_variant *through;
	struct bench_variant *chain;
};

static const struct kv_case g_main_cases[] = {
	{&bench_kv_lookups, "get", .depth = 5, .headline = true},
	{&bench_kv_lookups, "80-byte request", .depth = 5, .large = true},
	{&bench_kv_lookups, "plain caches 3 levels", .depth = 5, .cached_levels = 3},
	{&bench_kv_depths, "1", .depth = 1},
	{&bench_kv_depths, "2", .depth = 2},
	{&bench_kv_depths, "3", .depth = 3},
	{&bench_kv_depths, "4", .depth = 4},
	{&bench_kv_depths, "5", .depth = 5},
	{&bench_kv_ranges, "32 pairs", .depth = 5, .op = BENCH_KV_RANGE},
	{&bench_kv_ranges, "sum of 256", .depth = 5, .op = BENCH_KV_SUM},
	{&bench_kv_placements, "auto", .depth = 5, .placement = "auto"},
	{&bench_kv_placements, "device", .depth = 5, .placement = "device"},
	{&bench_kv_placements, "idle", .depth = 5, .placement = "idle"},
	{&bench_kv_placements, "host", .depth = 5, .placement = "host"},
	{},
};

static const struct kv_case g_passthru_cases[] = {
	{&bench_kv_lookups, "base not read in place", .depth = 5},
	{},
};

static const struct kv_case g_deep_cases[] = {
	{&bench_kv_depths, "6, small root", .depth = 6},
	{},
};

static const struct kv_plan g_plans[] = {
	{"depths 1 to 5", g_main_cases, .plain_reads = true},
	{"base not read in place", g_passthru_cases, .passthru = true},
	{"depth 6", g_deep_cases, .full_only = true},
};

static uint32_t
root_children(uint32_t depth, const struct bench_context *context)
{
	if (depth == 6) {
		return DEPTH_6_CHILDREN;
	}
	if (depth >= 4 && context->smoke) {
		return 1;
	}
	return depth == 5 && context->quick ? QUICK_DEPTH_5_CHILDREN : SODE_KV_FANOUT;
}

/* Describes the trees that the plan uses, and returns the bytes that they take. */
static uint64_t
lay_out_stores(struct kv_run *run, const struct kv_plan *plan)
{
	uint64_t bytes = 0;

	for (const struct kv_case *c = plan->cases; c->table != NULL; c++) {
		struct kv_store *store = &run->stores[c->depth];

		if (store->tree.depth == 0) {
			sode_kv_tree_init(&store->tree, c->depth,
					  root_children(c->depth, run->context));
			store->bare_address = bytes;
			bytes += SPDK_ALIGN_CEIL(store->tree.size, BENCH_MIB);
		}
	}
	return bytes;
}

/* Writes a tree to the bare disk and to the SODE bdev: to its file if it has one, else raw. */
static int
write_store(struct kv_run *run, const struct kv_store *store)
{
	int rc = 0;

	for (uint64_t offset = 0; rc >= 0 && offset < store->tree.size; offset += LOAD_CHUNK) {
		uint32_t len = spdk_min(LOAD_CHUNK, store->tree.size - offset);
		uint64_t address = store->bare_address + offset;

		sode_kv_tree_fill(&store->tree, run->chunk, len, offset);
		rc = bench_plain_write(&run->rig.bare, run->chunk, len, address);
		if (rc == 0) {
			rc = store->file != NULL ? sode_pwrite(store->file, run->chunk, len, offset)
						 : bench_plain_write(&run->rig.through, run->chunk,
								     len, address);
		}
	}
	return spdk_min(rc, 0);
}

static int
load_stores(struct kv_run *run)
{
	int rc = bench_rig_mount(&run->rig);

	for (uint32_t depth = 1; rc == 0 && depth <= MAX_DEPTH; depth++) {
		struct kv_store *store = &run->stores[depth];
		char name[32];

		if (store->tree.depth == 0) {
			continue;
		}
		snprintf(name, sizeof(name), "depth-%u", depth);
		if ((rc = sode_open(run->rig.volume, name, SODE_OPEN_CREATE, &store->file)) == 0 &&
		    (rc = write_store(run, store)) == 0) {
			rc = sode_sync(store->file);
		}
	}
	return rc;
}

/* Runs before the format, while the tree can lie at the same address on both disks. */
static int
run_plain_reads(struct kv_run *run)
{
	const struct kv_store *store = &run->stores[READS_DEPTH];
	struct bench_kv_baseline_opts bare = {
		.plain = &run->rig.bare,
		.tree = &store->tree,
		.address = store->bare_address,
		.skip_index = true,
	};
	struct bench_kv_baseline_opts through = bare;
	int rc;

	through.plain = &run->rig.through;
	if ((rc = write_store(run, store)) != 0 ||
	    (rc = bench_kv_baseline_create(&run->through)) != 0 ||
	    (rc = bench_kv_baseline_set(run->baseline, &bare)) != 0 ||
	    (rc = bench_kv_baseline_set(run->through, &through)) != 0) {
		return rc;
	}
	return bench_kv_compare_reads(
		&(struct bench_kv_pair){run->context, &run->rig, run->baseline, run->through});
}

static int
run_case(struct kv_run *run, const struct kv_case *c)
{
	const struct kv_store *store = &run->stores[c->depth];
	struct bench_kv_pair pair = {run->context, &run->rig, run->baseline, run->chain};
	struct bench_kv_baseline_opts baseline = {
		.plain = &run->rig.bare,
		.tree = &store->tree,
		.address = store->bare_address,
		.op = c->op,
		.cached_levels = c->cached_levels,
	};
	struct bench_kv_chain_opts chain = {
		.tree = &store->tree,
		.file = store->file,
		.op = c->op,
		.placement = c->placement,
		.large = c->large,
	};
	int rc;

	bench_kv_chain_set(run->chain, &chain);
	if ((rc = bench_kv_baseline_set(run->baseline, &baseline)) != 0 ||
	    (rc = bench_kv_compare(&pair, c->table, c->label, c->headline)) != 0) {
		return sode_fail(rc, "%s, %s, %s: %s", bench_transport_names[run->rig.transport],
				 c->table->name, c->label, sode_last_error());
	}
	return 0;
}

static int
run_cases(struct kv_run *run, const struct kv_plan *plan)
{
	int rc;

	run->chunk = spdk_dma_malloc(LOAD_CHUNK, SODE_KV_NODE_SIZE, NULL);
	if (run->chunk == NULL) {
		return sode_fail_nomem();
	}
	if ((rc = bench_kv_baseline_create(&run->baseline)) != 0 ||
	    (plan->plain_reads && (rc = run_plain_reads(run)) != 0) ||
	    (rc = load_stores(run)) != 0 ||
	    (rc = bench_kv_chain_create(&run->rig, &run->chain)) != 0) {
		return rc;
	}
	for (const struct kv_case *c = plan->cases; c->table != NULL; c++) {
		rc = run_case(run, c);
		if (rc != 0) {
			return rc;
		}
	}
	return bench_rig_report_memory(&run->rig, run->context->report, plan->label);
}

static int
run_plan(const struct bench_context *context, enum bench_transport transport,
	 const struct kv_plan *plan)
{
	struct kv_run run = {.context = context};
	struct bench_rig_opts opts = {
		.transport = transport,
		.file_bytes = lay_out_stores(&run, plan),
		.passthru = plan->passthru,
	};
	int rc;

	warnx("kv over %s: %s", bench_transport_names[transport], plan->label);
	rc = bench_rig_start(&run.rig, context, &opts);
	if (rc == 0) {
		rc = run_cases(&run, plan);
	}

	bench_kv_chain_free(run.chain);
	for (uint32_t depth = 1; depth <= MAX_DEPTH; depth++) {
		sode_close(run.stores[depth].file);
	}
	rc = bench_rig_stop(&run.rig, rc);
	bench_kv_baseline_free(run.through);
	bench_kv_baseline_free(run.baseline);
	spdk_dma_free(run.chunk);
	return rc;
}

static void
add_notes(const struct bench_context *context)
{
	struct bench_report *report = context->report;

	bench_report_note(report, "Times are medians with 1 request in flight. Rates, bytes on the "
				  "wire for each request, and shares of hops are with 32.");
	if (context->quick) {
		bench_report_note(report,
				  "A quick run: the root at depth 5 has %u children of %d, and "
				  "depth 6 is left out.",
				  root_children(5, context), SODE_KV_FANOUT);
	} else {
		bench_report_note(report,
				  "The root at depth 6 has %d children of %d, to fit in memory.",
				  DEPTH_6_CHILDREN, SODE_KV_FANOUT);
	}
}

int
bench_kv(const struct bench_context *context)
{
	int rc = 0;

	add_notes(context);
	for (enum bench_transport transport = 0; transport < BENCH_TRANSPORTS; transport++) {
		for (size_t i = 0; rc == 0 && i < SPDK_COUNTOF(g_plans); i++) {
			if (!(context->quick && g_plans[i].full_only)) {
				rc = run_plan(context, transport, &g_plans[i]);
			}
		}
	}
	return rc;
}
