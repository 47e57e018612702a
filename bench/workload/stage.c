/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/workload/stage.h"

#include "model/model.h"
#include "spdk/env.h"
#include "spdk/util.h"
#include "util/error.h"

#define LOAD_CHUNK (4 * BENCH_MIB)
/* A turn lasts at least for so many arrivals, and for so many requests in a row. */
#define TURN_ARRIVALS 50
#define TURN_REQUESTS 20
/* Very slow requests get fewer, or a comparison would take minutes. */
#define TURN_REQUESTS_SECONDS 0.1

struct bench_ways
bench_ways_chosen(const struct bench_options *options)
{
	const struct bench_list *list = &options->policies;
	struct bench_ways ways = {1 + (list->count > 0 ? list->count : sode_policy_count()), {}};

	for (uint32_t i = 1; i < ways.count; i++) {
		ways.policies[i] = sode_policy_at(list->count > 0 ? list->values[i - 1] : i - 1);
	}
	return ways;
}

int
bench_stage_start(struct bench_stage *stage, const struct bench_context *context, uint64_t bytes)
{
	struct bench_rig_opts opts = {
		.transport = bench_chosen_transport(context),
		.file_bytes = bytes,
		.no_bare = true,
	};
	int rc;

	*stage = (struct bench_stage){};
	rc = bench_rig_start(&stage->rig, context, &opts);
	return rc != 0 ? rc : bench_rig_connect(&stage->rig);
}

static void
unload(struct bench_stage *stage)
{
	sode_close(stage->file);
	sode_program_free(stage->program);
	stage->file = NULL;
	stage->program = NULL;
}

int
bench_stage_stop(struct bench_stage *stage, int rc)
{
	for (uint32_t i = 0; i < SODE_MAX_POLICIES; i++) {
		bench_chain_client_free(stage->chains[i]);
	}
	unload(stage);
	rc = bench_rig_stop(&stage->rig, rc);
	bench_plain_client_free(stage->plain);
	return rc;
}

static int
copy_file(struct bench_stage *stage, uint8_t *chunk)
{
	uint64_t size = stage->workload->map->size;
	int rc = 0;

	for (uint64_t offset = 0; rc == 0 && offset < size; offset += LOAD_CHUNK) {
		uint32_t len = spdk_min(LOAD_CHUNK, size - offset);

		if (pread(stage->workload->fd, chunk, len, offset) != len) {
			return sode_fail(-EIO, "cannot read all of the file");
		}
		rc = bench_plain_write(&stage->rig.through, chunk,
				       SPDK_ALIGN_CEIL(len, BENCH_BLOCK_SIZE), offset);
	}
	return rc;
}

int
bench_stage_load(struct bench_stage *stage, const struct bench_workload *workload)
{
	struct sode_program_opts opts = {.size = sizeof(opts), .entry = workload->entry};
	uint8_t *chunk = spdk_dma_zmalloc(LOAD_CHUNK, BENCH_BLOCK_SIZE, NULL);
	int rc = chunk != NULL ? bench_stage_set_profile(stage, NULL) : sode_fail_nomem();

	unload(stage);
	bench_plain_client_free(stage->plain);
	stage->plain = NULL;
	stage->workload = workload;
	stage->position = 0;
	if (rc == 0 && (rc = copy_file(stage, chunk)) == 0 &&
	    (rc = sode_open_raw(stage->rig.conn, 0, workload->map->size, &stage->file)) == 0) {
		rc = sode_program_load_file(stage->rig.conn, workload->program_path, &opts,
					    &stage->program);
	}
	spdk_dma_free(chunk);
	return rc;
}

int
bench_stage_set_profile(struct bench_stage *stage, const struct sode_profile *profile)
{
	stage->profile = profile;
	return bench_rig_emulate(&stage->rig, profile);
}

int
bench_stage_variant(struct bench_stage *stage, const struct sode_policy *policy,
		    struct bench_variant **variant)
{
	struct bench_variant **kept =
		policy != NULL ? &stage->chains[sode_policy_find(policy->name)] : &stage->plain;
	int rc = 0;

	if (*kept == NULL) {
		rc = policy != NULL ? bench_chain_client_create(stage, policy, kept)
				    : bench_plain_client_create(stage, false, kept);
	}
	*variant = *kept;
	return rc;
}

/* What the media alone makes a request take: its own reads, or its wait behind the others'. */
static double
least_request_seconds(const struct bench_stage *stage, uint32_t others)
{
	const struct bench_workload_totals *totals = &stage->workload->totals;
	const struct sode_profile *profile = stage->profile;
	double read_ns = sode_profile_least_read(profile);
	double own_ns = (read_ns + 2.0 * profile->link.latency_ns) * totals->hops;
	double queue_ns = profile->media.units > 0
				  ? read_ns * totals->reads * others / profile->media.units
				  : 0;

	return spdk_max(own_ns, queue_ns) / totals->requests / 1e9;
}

/* A turn that ends before its queues have filled would show too low a latency. */
static double
least_turn_seconds(const struct bench_stage *stage, const struct bench_load *load)
{
	double seconds = 0;

	if (stage->profile != NULL) {
		seconds = TURN_REQUESTS *
			  least_request_seconds(stage, load->rate > 0 ? 0 : load->in_flight);
		seconds = spdk_min(seconds, TURN_REQUESTS_SECONDS);
	}
	return load->rate > 0 ? spdk_max(seconds, TURN_ARRIVALS / load->rate) : seconds;
}

int
bench_stage_measure(struct bench_stage *stage, const struct bench_ways *ways,
		    struct bench_load load, struct bench_result *results)
{
	struct bench_variant *variants[BENCH_MAX_WAYS];
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < ways->count; i++) {
		rc = bench_stage_variant(stage, ways->policies[i], &variants[i]);
	}
	load.emulator = stage->profile != NULL ? stage->rig.conn : NULL;
	load.least_round_seconds = least_turn_seconds(stage, &load);
	return rc != 0 ? rc : bench_measure(variants, ways->count, &load, results);
}
