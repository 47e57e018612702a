/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/dispatch/lookups.h"

#include "bench/dispatch/heavy_get.h"
#include "bench/kv/query.h"
#include "spdk/util.h"
#include "util/error.h"

/* The tree then takes 216 MiB, which no CPU's cache holds. */
#define ROOT_CHILDREN 3

static void
draw_light(const struct bench_work *work, struct bench_job *job)
{
	const struct bench_lookups *lookups = SPDK_CONTAINEROF(work, struct bench_lookups, light);

	job->key = bench_kv_draw(&lookups->tree, BENCH_KV_GET).from;
	((struct sode_kv_get *)job->scratch)->key = job->key;
}

static bool
light_is_right(const struct bench_work *work, const struct bench_job *job)
{
	const struct sode_kv_get *get = (const struct sode_kv_get *)job->scratch;

	return get->found && bench_kv_is_value(job->key, &get->value);
}

static void
draw_heavy(const struct bench_work *work, struct bench_job *job)
{
	const struct bench_heavy *heavy = SPDK_CONTAINEROF(work, struct bench_heavy, work);
	struct bench_heavy_get *get = (struct bench_heavy_get *)job->scratch;

	job->key = bench_kv_draw(heavy->tree, BENCH_KV_GET).from;
	get->key = job->key;
	get->steps = heavy->steps;
}

static bool
heavy_is_right(const struct bench_work *work, const struct bench_job *job)
{
	const struct bench_heavy *heavy = SPDK_CONTAINEROF(work, struct bench_heavy, work);
	const struct bench_heavy_get *get = (const struct bench_heavy_get *)job->scratch;

	return get->state == heavy->multiplier * job->key + heavy->increment &&
	       bench_kv_is_value(job->key, &get->value);
}

void
bench_heavy_set_steps(struct bench_heavy *heavy, uint32_t steps)
{
	heavy->steps = steps;
	heavy->increment = bench_heavy_step(0, (uint64_t)steps * BENCH_LOOKUP_HOPS);
	heavy->multiplier =
		bench_heavy_step(1, (uint64_t)steps * BENCH_LOOKUP_HOPS) - heavy->increment;
}

void
bench_lookups_init(struct bench_lookups *lookups)
{
	struct sode_request request = {.files = &lookups->file, .input_len = sizeof(uint64_t)};

	*lookups = (struct bench_lookups){
		.light = {"light", request, draw_light, light_is_right},
		.heavy = {{"heavy", request, draw_heavy, heavy_is_right}, &lookups->tree},
	};
	lookups->light.request.result_len = sizeof(struct sode_kv_get);
	lookups->heavy.work.request.result_len = sizeof(struct bench_heavy_get);
	sode_kv_tree_init(&lookups->tree, BENCH_LOOKUP_HOPS - 1, ROOT_CHILDREN);
}

static int
write_tree(struct bench_lookups *lookups)
{
	void *chunk = malloc(BENCH_MIB);
	ssize_t rc = chunk != NULL ? 0 : sode_fail_nomem();

	for (uint64_t offset = 0; rc >= 0 && offset < lookups->tree.size; offset += BENCH_MIB) {
		size_t len = spdk_min(BENCH_MIB, lookups->tree.size - offset);

		sode_kv_tree_fill(&lookups->tree, chunk, len, offset);
		rc = sode_pwrite(lookups->file, chunk, len, offset);
	}
	free(chunk);
	return spdk_min(rc, 0);
}

int
bench_lookups_open(struct bench_lookups *lookups, struct bench_rig *rig)
{
	int rc;

	if ((rc = sode_open(rig->volume, "tree", SODE_OPEN_CREATE, &lookups->file)) != 0 ||
	    (rc = write_tree(lookups)) != 0 ||
	    (rc = bench_rig_load_program(rig, "kv_get", &lookups->light.request.program)) != 0) {
		return rc;
	}
	return bench_rig_load_program(rig, "../bench/dispatch/heavy_get",
				      &lookups->heavy.work.request.program);
}

void
bench_lookups_close(struct bench_lookups *lookups)
{
	sode_program_free(lookups->light.request.program);
	sode_program_free(lookups->heavy.work.request.program);
	sode_close(lookups->file);
}
