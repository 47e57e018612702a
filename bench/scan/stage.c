/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/scan/stage.h"

#include "bench/shipped.h"
#include "spdk/util.h"

/* A file holds two scans, so that no CPU's cache has what a turn is about to read. */
#define SCAN_CHUNKS 64
#define QUICK_SCAN_CHUNKS 32
#define SCANS_PER_FILE 2

/* A memory cell's file grows tenfold to so many scans: 4 GB, or in a quick run 400 MB. */
#define MEMORY_GROWTH 10
#define MEMORY_SCANS 60
#define QUICK_MEMORY_SCANS 12

#define QUICK_TREE_DEPTH 4
#define QUICK_ROOT_CHILDREN 3

static int
open_dataset(struct bench_scan_stage *stage, uint32_t program, uint32_t chunks)
{
	struct bench_dataset *dataset = &stage->datasets[program];
	int rc = bench_dataset_open(dataset, &stage->rig, &bench_scan_programs[program], chunks);

	return rc ?: bench_scanner_optimise(&stage->rig, dataset);
}

int
bench_scan_stage_start(struct bench_scan_stage *stage, struct bench_scan_run *run,
		       const struct bench_scan_cell *cells, uint32_t count)
{
	bool quick = run->context->quick, memory = cells->part == BENCH_SCAN_MEMORY;
	struct bench_rig_opts opts = {.transport = cells->transport};
	uint32_t parts = 0, programs = 0;
	int rc;

	*stage = (struct bench_scan_stage){
		.run = run,
		.scan_chunks = run->context->options.chunks
				       ?: quick ? QUICK_SCAN_CHUNKS
						: SCAN_CHUNKS,
	};
	stage->file_chunks = stage->scan_chunks * (!memory ? SCANS_PER_FILE
						   : quick ? QUICK_MEMORY_SCANS
							   : MEMORY_SCANS);
	for (const struct bench_scan_cell *cell = cells; cell < cells + count; cell++) {
		parts |= 1U << cell->part;
		programs |= 1U << cell->programs[0] | 1U << cell->programs[cell->program_count - 1];
	}
	bench_lookups_init(&stage->lookups);
	if (quick) {
		sode_kv_tree_init(&stage->lookups.tree, QUICK_TREE_DEPTH, QUICK_ROOT_CHILDREN);
	}
	opts.bare_bytes = BENCH_SCAN_CHUNK * stage->file_chunks;
	opts.no_bare = !(parts & 1U << BENCH_SCAN_GAIN);
	opts.file_bytes = BENCH_SCAN_CHUNK * stage->file_chunks * __builtin_popcount(programs) +
			  (parts & 1U << BENCH_SCAN_CHAINS ? stage->lookups.tree.size : 0);
	rc = bench_rig_start(&stage->rig, run->context, &opts) ?: bench_rig_mount(&stage->rig);
	for (uint32_t i = 0; rc == 0 && i < BENCH_SCAN_PROGRAMS; i++) {
		if (programs & 1U << i) {
			rc = open_dataset(stage, i,
					  stage->file_chunks / (memory ? MEMORY_GROWTH : 1));
		}
	}
	if (rc == 0 && parts & 1U << BENCH_SCAN_CHAINS) {
		rc = bench_lookups_open(&stage->lookups, &stage->rig);
	}
	return rc;
}

int
bench_scan_stage_stop(struct bench_scan_stage *stage, int rc)
{
	bench_lookups_close(&stage->lookups);
	for (uint32_t i = 0; i < BENCH_SCAN_PROGRAMS; i++) {
		bench_dataset_close(&stage->datasets[i]);
	}
	return bench_rig_stop(&stage->rig, rc);
}

int
bench_scan_stage_enter(struct bench_scan_stage *stage, const struct bench_scan_cell *cell)
{
	struct sode_profile profile;

	stage->cell = cell;
	for (uint32_t i = 0; i < cell->program_count; i++) {
		stage->chosen[i] = &stage->datasets[cell->programs[i]];
	}
	if (cell->profile == NULL) {
		return bench_rig_emulate(&stage->rig, NULL);
	}
	return bench_shipped_profile(cell->profile, &profile)
		       ?: bench_rig_emulate(&stage->rig, &profile);
}

int
bench_scan_stage_open_scanner(struct bench_scan_stage *stage, struct bench_scanner *scanner,
			      const char *placement)
{
	return bench_scanner_open(scanner, &stage->rig, stage->chosen, stage->cell->program_count,
				  placement, stage->scan_chunks);
}

struct bench_load
bench_scan_stage_load(const struct bench_scan_stage *stage, double seconds)
{
	const struct bench_context *context = stage->run->context;

	return (struct bench_load){
		.in_flight = 1,
		.one_request = true,
		.seconds = context->options.seconds
				   ?: seconds * stage->scan_chunks / SCAN_CHUNKS /
					      (context->quick ? 2 : 1),
		.emulator = stage->cell->profile != NULL ? stage->rig.conn : NULL,
	};
}

struct json_object *
bench_scan_put_result(const struct bench_scan_stage *stage, struct json_object *row,
		      const char *key, const struct bench_result *result)
{
	return bench_scanner_put_result(row, key, result,
					(uint64_t)stage->scan_chunks * stage->cell->program_count);
}
