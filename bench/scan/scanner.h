/* SPDX-License-Identifier: BSD-3-Clause */

/* Checked scans under one placement, on a queue of their own. It is a variant of one slot. */

#ifndef SODE_BENCH_SCAN_SCANNER_H
#define SODE_BENCH_SCAN_SCANNER_H

#include "bench/failure.h"
#include "bench/scan/dataset.h"
#include "bench/scan/grid.h"
#include "sode/scan.h"

struct bench_scanner {
	/* Its request is a scan of each dataset, all at once. */
	struct bench_variant variant;
	struct sode_queue *queue;
	const char *placement;
	/* The length of each scan. */
	uint32_t chunks;

	uint32_t count;
	struct bench_scanner_job {
		struct bench_scanner *scanner;
		struct bench_dataset *dataset;
		struct sode_scan scan;
		uint32_t first;
		/* For a read: the chunks that have passed their check. */
		uint32_t right;
		bool wrong;
	} jobs[BENCH_SCAN_TOGETHER];
	uint32_t running;

	struct bench_failure failure;

	/* Of the scans that have ended. */
	struct bench_scanner_totals {
		uint64_t chunks;
		uint64_t device_chunks;
		uint64_t optimised_chunks;
		uint64_t compute_ns;
		uint64_t bytes_moved;
	} totals;
	/* The outputs that reads have delivered, as they come. */
	uint64_t delivered;
};

/* Close the scanner even if this fails. Zeros can be closed too. */
int bench_scanner_open(struct bench_scanner *scanner, struct bench_rig *rig,
		       struct bench_dataset *const *datasets, uint32_t count, const char *placement,
		       uint32_t chunks);
void bench_scanner_close(struct bench_scanner *scanner);

/* Outside bench_measure(): starts the scans, while none is `running`. */
int bench_scanner_start(struct bench_scanner *scanner);

/* Waits for them, and checks what was written. Returns the scanner's first failure. */
int bench_scanner_finish(struct bench_scanner *scanner);

/* Optimises a dataset's program on both sides, as they would once it was hot, if the build can. */
int bench_scanner_optimise(struct bench_rig *rig, struct bench_dataset *dataset);

/* Adds the figures of turns of so many chunks to a row, as the object `key`, and returns that. */
struct json_object *bench_scanner_put_result(struct json_object *row, const char *key,
					     const struct bench_result *result,
					     uint64_t turn_chunks);

/* Adds the totals to a report's object. */
void bench_scanner_put_totals(const struct bench_scanner *scanner, struct json_object *object);

#endif
