/* SPDX-License-Identifier: BSD-3-Clause */

/* Peak memory after scans of a file, and after scans of one ten times as long. */

#include "bench/scan/stage.h"
#include "launch/child.h"
#include "spdk/util.h"

static const char *const g_placements[] = {"device", "host"};

static const struct bench_table g_table = {
	"memory",
	"Peak resident memory in MiB, beyond the RAM disk and a write's input",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/transport", "Link"},
		{"/program", "Program"},
		{"/small/file_mb", "File, MB"},
		{"/small/client_mib", "Client"},
		{"/small/target_mib", "Target"},
		{"/large/file_mb", "File, MB"},
		{"/large/client_mib", "Client"},
		{"/large/target_mib", "Target"},
		{},
	},
};

/* In MiB. */
struct peaks {
	double client;
	double target;
};

/* Scans all of the dataset on each side, and adds the peaks to `object`. */
static int
measure(struct bench_scan_stage *stage, struct json_object *object, struct peaks *peaks)
{
	const struct bench_dataset *dataset = stage->chosen[0];
	double input = dataset->input ? (double)dataset->chunks * dataset->program->chunk_size : 0;
	uint64_t client = 0, target = 0, checked = 0;
	int rc = 0;

	stage->scan_chunks = dataset->chunks;
	for (size_t i = 0; rc == 0 && i < SPDK_COUNTOF(g_placements); i++) {
		struct bench_scanner scanner;

		rc = bench_scan_stage_open_scanner(stage, &scanner, g_placements[i])
			     ?: bench_scanner_start(&scanner) ?: bench_scanner_finish(&scanner);
		checked += scanner.totals.chunks;
		bench_scanner_close(&scanner);
	}
	rc = rc ?: bench_peak_memory(getpid(), &client);
	rc = rc ?: bench_peak_memory(sode_child_pid(stage->rig.child), &target);
	peaks->client = ((double)client - input) / BENCH_MIB;
	peaks->target = ((double)target - (double)stage->rig.disk_bytes) / BENCH_MIB;

	bench_put_number(object, "file_mb", dataset->chunks * BENCH_SCAN_CHUNK / 1e6, 0);
	bench_put_number(object, "client_mib", peaks->client, 1);
	bench_put_number(object, "target_mib", peaks->target, 1);
	bench_put_count(object, "chunks_checked", checked);
	return rc;
}

int
bench_scan_memory(struct bench_scan_stage *stage)
{
	struct bench_report *report = stage->run->context->report;
	struct json_object *row = bench_scan_row(report, &g_table, stage->cell);
	struct peaks small, large;
	int rc;

	if ((rc = bench_forget_peak_memory()) != 0 ||
	    (rc = measure(stage, bench_put_object(row, "small"), &small)) != 0 ||
	    (rc = bench_dataset_grow(stage->chosen[0], stage->file_chunks)) != 0 ||
	    (rc = measure(stage, bench_put_object(row, "large"), &large)) != 0) {
		return rc;
	}
	bench_report_keep_most(report, "memory_growth_mib",
			       spdk_max(large.client - small.client, large.target - small.target));
	return 0;
}
