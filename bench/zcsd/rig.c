/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/clock.h"
#include "bench/failure.h"
#include "bench/shipped.h"
#include "bench/target.h"
#include "bench/zcsd/zcsd.h"
#include "sode/zone.h"
#include "spdk/string.h"
#include "util/error.h"

/* What the target and the client may take beside the RAM disks. */
#define PROCESS_MEMORY (512 * BENCH_MIB)
#define APPEND_SIZE BENCH_MIB

/* The bdevs are named after their `compiler`. */
static const char *const g_names[ZCSD_COMPILERS + 1] = {"interpreter", "jit", "auto", NULL};
static const uint64_t g_flags[ZCSD_COMPILERS] = {SODE_PROGRAM_INTERPRET, SODE_PROGRAM_NO_OPTIMISER};

static char *
describe_bdevs(uint64_t blocks)
{
	char *text = spdk_sprintf_alloc("[");

	for (int i = 0; text != NULL && i < ZCSD_COMPILERS; i++) {
		text = spdk_sprintf_append_realloc(
			text,
			"{\"method\": \"bdev_malloc_create\", \"params\": {\"name\": \"Ram%d\","
			" \"block_size\": %d, \"num_blocks\": %lu}},"
			"{\"method\": \"bdev_zone_block_create\", \"params\": {\"name\": "
			"\"Zoned%d\","
			" \"base_bdev\": \"Ram%d\", \"zone_capacity\": %lu, "
			"\"optimal_open_zones\": 1}},"
			"{\"method\": \"bdev_sode_create\", \"params\": {\"name\": \"%s\","
			" \"base_bdev_name\": \"Zoned%d\", \"compiler\": \"%s\"}}%c",
			i, BENCH_BLOCK_SIZE, blocks, i, i, blocks, g_names[i], i, g_names[i],
			i + 1 < ZCSD_COMPILERS ? ',' : ']');
	}
	return text;
}

static int
open_device(struct zcsd_device *device, const char *address, uint64_t flags)
{
	/* A figure must not hide a reconnection. */
	struct sode_connect_opts opts = {.size = sizeof(opts), .flags = SODE_CONNECT_ONCE};
	int rc;

	if ((rc = sode_connect(address, &opts, &device->conn)) != 0 ||
	    (rc = sode_open_zone(device->conn, 0, &device->zone)) != 0) {
		return rc;
	}
	return bench_shipped_program(device->conn, "pull_filter", flags, &device->filter);
}

static int
optimise(struct zcsd_rig *rig)
{
	struct zcsd_device *device = &rig->devices[ZCSD_OPTIMISER];
	int rc = sode_program_optimise(device->filter);

	rig->optimises = rc != -ENOTSUP;
	if (!rig->optimises) {
		return 0;
	}
	if (rc != 0 || (rc = bench_shipped_program(device->conn, "filter", SODE_PROGRAM_SCAN,
						   &rig->scan)) != 0) {
		return rc;
	}
	return sode_program_optimise(rig->scan);
}

int
zcsd_rig_start(struct zcsd_rig *rig, const struct bench_context *context, uint64_t zone_bytes)
{
	int rc;

	*rig = (struct zcsd_rig){.zone_bytes = zone_bytes, .workload = bench_scan_programs};
	while (strcmp(rig->workload->name, "filter") != 0) {
		rig->workload++;
	}
	rig->native = bench_scan_faster_compiler(rig->workload);
	rig->buffer = spdk_dma_zmalloc((size_t)ZCSD_MOST_READS * ZCSD_LONGEST_READ, 4096, NULL);
	if (rig->buffer == NULL) {
		return sode_fail_nomem();
	}
	if ((rc = bench_require_memory(ZCSD_COMPILERS * zone_bytes + PROCESS_MEMORY)) != 0 ||
	    (rc = bench_target_start(context, bench_chosen_transport(context),
				     describe_bdevs(zone_bytes / BENCH_BLOCK_SIZE), g_names,
				     &rig->child)) != 0) {
		return rc;
	}
	for (int i = 0; rc == 0 && i < ZCSD_COMPILERS; i++) {
		rc = open_device(&rig->devices[i], bench_target_address(rig->child, i, 0),
				 g_flags[i]);
	}
	if (rc != 0 || (rc = optimise(rig)) != 0) {
		return rc;
	}
	return bench_plain_connect(&rig->plain,
				   bench_target_address(rig->child, ZCSD_OPTIMISER, 1));
}

/* Appends the buffer to each zone. */
static int
append(struct zcsd_rig *rig)
{
	const uint32_t *numbers = (const uint32_t *)rig->buffer;
	double start = bench_seconds();
	int rc = 0;

	for (int i = 0; rc == 0 && i < ZCSD_COMPILERS; i++) {
		rc = sode_zone_append(rig->devices[i].conn, 0, numbers, APPEND_SIZE, NULL);
	}
	rig->fill_seconds += (bench_seconds() - start) / ZCSD_COMPILERS;
	for (size_t i = 0; i < APPEND_SIZE / sizeof(*numbers); i++) {
		rig->count += numbers[i] > RAND_MAX / 2;
	}
	return rc;
}

int
zcsd_rig_fill(struct zcsd_rig *rig, uint64_t seed)
{
	double start = bench_seconds();
	int rc = 0;

	for (int i = 0; rc == 0 && i < ZCSD_COMPILERS; i++) {
		rc = sode_zone_reset(rig->devices[i].conn, 0);
	}
	rig->reset_seconds = (bench_seconds() - start) / ZCSD_COMPILERS;
	rig->fill_seconds = 0;
	rig->count = 0;
	for (uint64_t at = 0; rc == 0 && at < rig->zone_bytes; at += APPEND_SIZE) {
		start = bench_seconds();
		rig->workload->fill(rig->buffer, APPEND_SIZE, seed * rig->zone_bytes + at);
		rig->fill_seconds += bench_seconds() - start;
		rc = append(rig);
	}
	return rc;
}

int
zcsd_rig_stop(struct zcsd_rig *rig, int rc)
{
	struct bench_failure failure = {};

	bench_failure_keep(&failure, rc);
	sode_program_free(rig->scan);
	for (int i = 0; i < ZCSD_COMPILERS; i++) {
		sode_program_free(rig->devices[i].filter);
		sode_close(rig->devices[i].zone);
		sode_disconnect(rig->devices[i].conn);
	}
	bench_plain_close(&rig->plain);
	spdk_dma_free(rig->buffer);
	bench_failure_keep(&failure, sode_child_stop(rig->child));
	return bench_failure_raise(&failure);
}
