/* SPDX-License-Identifier: BSD-3-Clause */

/* Scans of a file that is partly in the page cache: `auto` against the better fixed placement. */

#include "bench/files/delay.h"
#include "bench/files/parts.h"
#include "bench/files/rig.h"
#include "bench/scan/scanner.h"
#include "bench/shipped.h"
#include "spdk/util.h"
#include "util/page_cache.h"

/* A file holds two scans, so that no CPU's cache has what a turn is about to read. */
#define SCAN_CHUNKS 64
#define SCANS_PER_FILE 2
/* The kernel keeps a page that it is still reading ahead into. */
#define CACHE_TRIES 1000

/* Indexes into bench_scan_programs. */
enum {
	STATS64 = 0,
	ENTROPY = 6
};

/* Of each two chunks, so many are cached. */
static const char *const g_patterns[] = {"none", "alternate", "all"};

/* The first is the summary's. A quick run has the first two. */
static const struct cell {
	uint32_t program;
	uint32_t cached;
	bool emulated;
} g_cells[] = {
	{ENTROPY, 1, true}, {ENTROPY, 1, false}, {ENTROPY, 0, true}, {ENTROPY, 0, false},
	{ENTROPY, 2, true}, {ENTROPY, 2, false}, {STATS64, 1, true}, {STATS64, 1, false},
	{STATS64, 0, true}, {STATS64, 0, false}, {STATS64, 2, true}, {STATS64, 2, false},
};

enum placement {
	AUTO,
	DEVICE,
	HOST,
	PLACEMENTS
};

static const char *const g_placements[PLACEMENTS] = {"auto", "device", "host"};

static const struct bench_column g_columns[] = {
	{"/program", "Program"},
	{"/cached", "Chunks cached"},
	{"/device/gb_per_s", "device"},
	{"/host/gb_per_s", "host"},
	{"/auto/gb_per_s", "auto"},
	{"/auto/device_percent", "% on device"},
	{"/gain", "auto's gain"},
	{"/device/lag_percent", "device's lag, %"},
	{},
};

static const struct bench_table g_tables[] = {
	{"warm", "Scans through the page cache in GB/s, with no profile", BENCH_MEASURED,
	 g_columns},
	{"emulated_warm", "Scans through the page cache in GB/s, under lambda-io", BENCH_EMULATED,
	 g_columns},
};

struct stage {
	const struct bench_context *context;
	struct bench_files_rig rig;
	struct sode_profile profile;
	uint32_t scan_chunks;
	struct bench_dataset dataset;
	/* The dataset's file again, with no readahead. */
	int fd;
	const struct cell *cell;
};

/* A scanner that sets the page cache before each turn. */
struct contestant {
	struct bench_scanner scanner;
	struct bench_variant_ops ops;
	int (*prepare)(struct bench_variant *variant);
	struct stage *stage;
};

static int
set_chunk(const struct stage *stage, uint64_t offset, bool cached)
{
	enum sode_cache_probe probe = SODE_PROBE_CACHESTAT;
	static uint8_t bytes[BENCH_SCAN_CHUNK];

	for (int i = 0; i < CACHE_TRIES; i++) {
		if (sode_page_cache_share(stage->fd, offset, sizeof(bytes), &probe) == cached) {
			return 0;
		}
		usleep(i > 0 ? 1000 : 0);
		if (!cached) {
			posix_fadvise(stage->fd, (off_t)offset, sizeof(bytes), POSIX_FADV_DONTNEED);
		} else if (pread(stage->fd, bytes, sizeof(bytes), (off_t)offset) < 0) {
			return sode_fail(-EIO, "cannot read %s: %m", stage->dataset.program->name);
		}
	}
	return sode_fail(-EBUSY, "the page cache will not %s the chunk at offset %" PRIu64,
			 cached ? "keep" : "drop", offset);
}

static int
prepare_turn(struct bench_variant *variant)
{
	struct contestant *contestant =
		SPDK_CONTAINEROF(variant, struct contestant, scanner.variant);
	const struct stage *stage = contestant->stage;
	int rc = 0;

	/* A folio that reaches into two chunks is dropped only with both. */
	if (stage->cell->cached == 0) {
		posix_fadvise(stage->fd, 0, 0, POSIX_FADV_DONTNEED);
	}
	for (uint32_t i = 0; rc == 0 && i < stage->dataset.chunks; i++) {
		rc = set_chunk(stage, i * BENCH_SCAN_CHUNK, i % 2 < stage->cell->cached);
	}
	return rc ?: contestant->prepare(variant);
}

static int
enter(struct contestant *contestant, struct stage *stage, const char *placement)
{
	struct bench_variant *variant = &contestant->scanner.variant;
	struct bench_dataset *dataset = &stage->dataset;
	int rc = bench_scanner_open(&contestant->scanner, &stage->rig.target, &dataset, 1,
				    placement, stage->scan_chunks);

	contestant->stage = stage;
	contestant->prepare = variant->ops->prepare;
	contestant->ops = *variant->ops;
	contestant->ops.prepare = prepare_turn;
	variant->ops = &contestant->ops;
	return rc;
}

static void
add_row(const struct stage *stage, const struct bench_result *results)
{
	struct bench_report *report = stage->context->report;
	struct json_object *row = bench_report_row(report, &g_tables[stage->cell->emulated]);
	struct bench_estimate device =
		bench_ratio_median(&results[AUTO].rate, &results[DEVICE].rate);
	struct bench_estimate host = bench_ratio_median(&results[AUTO].rate, &results[HOST].rate);
	struct bench_estimate gain = device.median < host.median ? device : host;

	bench_put_text(row, "program", stage->dataset.program->name);
	bench_put_text(row, "cached", g_patterns[stage->cell->cached]);
	for (enum placement i = 0; i < PLACEMENTS; i++) {
		bench_scanner_put_result(row, g_placements[i], &results[i], stage->scan_chunks);
	}
	bench_put_estimate(row, "gain", gain, 2);
	if (stage->cell == g_cells) {
		bench_put_number(bench_report_summary(report), "warm_gain", gain.median, 2);
	}
}

static int
measure_cell(struct stage *stage)
{
	const struct sode_profile *profile = stage->cell->emulated ? &stage->profile : NULL;
	const struct bench_load load = {
		.in_flight = 1,
		.one_request = true,
		.seconds = stage->context->options.seconds
				   ?: stage->cell == g_cells ? 5
							     : 2,
		.emulator = profile != NULL ? stage->rig.target.conn : NULL,
	};
	struct contestant contestants[PLACEMENTS] = {};
	struct bench_variant *variants[PLACEMENTS];
	struct bench_result results[PLACEMENTS];
	int rc = bench_rig_emulate(&stage->rig.target, profile);

	posix_fadvise(stage->fd, 0, 0, POSIX_FADV_DONTNEED);
	bench_delay_set(profile);
	for (enum placement i = 0; rc == 0 && i < PLACEMENTS; i++) {
		variants[i] = &contestants[i].scanner.variant;
		rc = enter(&contestants[i], stage, g_placements[i]);
	}
	if (rc == 0 && (rc = bench_measure(variants, PLACEMENTS, &load, results)) == 0) {
		add_row(stage, results);
	}
	for (enum placement i = 0; i < PLACEMENTS; i++) {
		bench_scanner_close(&contestants[i].scanner);
	}
	bench_delay_set(NULL);
	return rc;
}

static void
close_dataset(struct stage *stage)
{
	bench_dataset_close(&stage->dataset);
	if (stage->fd >= 0) {
		close(stage->fd);
	}
	stage->fd = -1;
}

/* It is written through one handle, and then scanned through a read-only one under a lease. */
static int
open_dataset(struct stage *stage, const struct bench_scan_program *program)
{
	struct bench_dataset *dataset = &stage->dataset;
	struct bench_files_rig *rig = &stage->rig;
	int fd = bench_files_open(rig, "warm", O_RDWR | O_CREAT | O_TRUNC), rc;

	if (fd < 0) {
		return fd;
	}
	rc = bench_dataset_load(dataset, &rig->target, program)
		     ?: sode_open_fd(rig->target.conn, fd, NULL, &dataset->file)
		     ?: bench_dataset_grow(dataset, stage->scan_chunks * SCANS_PER_FILE);
	close(fd);
	sode_close(dataset->file);
	dataset->file = NULL;
	if (rc != 0 ||
	    (rc = bench_files_open_guarded(rig, "warm", O_RDONLY, 0, &dataset->file)) != 0 ||
	    (rc = stage->fd = bench_files_open(rig, "warm", O_RDONLY)) < 0) {
		return rc;
	}
	posix_fadvise(stage->fd, 0, 0, POSIX_FADV_RANDOM);
	return bench_scanner_optimise(&rig->target, dataset);
}

int
bench_files_warm(const struct bench_context *context)
{
	struct stage stage = {
		.context = context,
		.scan_chunks = context->options.chunks
				       ?: context->smoke ? 8
							 : SCAN_CHUNKS,
		.fd = -1,
	};
	const struct cell *end = g_cells + (context->quick ? 2 : SPDK_COUNTOF(g_cells));
	int rc = bench_files_rig_start(&stage.rig, context,
				       BENCH_SCAN_CHUNK * stage.scan_chunks * SCANS_PER_FILE)
			 ?: bench_shipped_profile("lambda-io", &stage.profile);

	for (stage.cell = g_cells; rc == 0 && stage.cell < end; stage.cell++) {
		const struct bench_scan_program *program =
			&bench_scan_programs[stage.cell->program];

		if (program != stage.dataset.program) {
			close_dataset(&stage);
			rc = open_dataset(&stage, program);
		}
		rc = rc ?: measure_cell(&stage);
	}
	close_dataset(&stage);
	return bench_files_rig_stop(&stage.rig, rc);
}
