/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/zcsd/zcsd.h"
#include "sode/pull.h"
#include "sode/scan.h"
#include "util/error.h"

#define WAIT_SECONDS 30
#define PULL_TIMEOUT_MS 600000

/* It outlives a failure, which may leave it in flight. */
static struct read {
	bool pending;
	int status;
} g_reads[ZCSD_MOST_READS];

static void
read_done(void *arg, const struct spdk_nvme_cpl *cpl)
{
	*(struct read *)arg = (struct read){.status = bench_plain_status(cpl)};
}

static int
start_read(struct zcsd_rig *rig, const struct zcsd_way *way, uint64_t index)
{
	uint64_t lane = index % way->in_flight, len = way->read_size;

	g_reads[lane].pending = true;
	return bench_plain_read(&rig->plain, 0, rig->buffer + lane * len, len, index * len,
				read_done, &g_reads[lane]);
}

static int
finish_read(struct zcsd_rig *rig, const struct read *read)
{
	uint64_t deadline = spdk_get_ticks() + WAIT_SECONDS * spdk_get_ticks_hz();
	int rc = 0;

	while (rc == 0 && read->pending) {
		rc = spdk_get_ticks() < deadline
			     ? bench_plain_poll(&rig->plain, 0)
			     : sode_fail(-ETIMEDOUT, "a plain read took %d seconds", WAIT_SECONDS);
	}
	return rc ?: read->status;
}

int
zcsd_read(struct zcsd_rig *rig, const struct zcsd_way *way, struct zcsd_result *result)
{
	uint64_t reads = rig->zone_bytes / way->read_size, before = rig->plain.traffic.bytes;
	int rc = 0;

	for (uint64_t done = 0, started = 0; done < reads; done++) {
		uint64_t lane = done % way->in_flight, count = 0;

		while (rc == 0 && started < reads && started < done + way->in_flight) {
			rc = start_read(rig, way, started++);
		}
		if (rc != 0 || (rc = finish_read(rig, &g_reads[lane])) != 0) {
			return rc;
		}
		bench_scan_run_native(rig->workload, rig->native, &count,
				      rig->buffer + lane * way->read_size, way->read_size);
		result->count += count;
	}
	result->bytes_moved = rig->plain.traffic.bytes - before;
	return 0;
}

int
zcsd_pull(struct zcsd_rig *rig, const struct zcsd_way *way, struct zcsd_result *result)
{
	struct zcsd_device *device = &rig->devices[way->compiler];
	struct sode_pull pull = {
		.size = sizeof(pull),
		.program = device->filter,
		.files = &device->zone,
		.output = &result->count,
		.output_size = sizeof(result->count),
		.memory_size = way->read_size,
		.timeout_ms = PULL_TIMEOUT_MS,
		.placement = way->placement,
	};
	int rc = sode_pull(&pull);

	result->instructions = pull.instructions;
	result->bytes_moved = pull.bytes_moved;
	result->other_compiler =
		pull.optimised_hops != (way->compiler == ZCSD_OPTIMISER ? pull.hops : 0);
	return rc;
}

static int
add_count(const void *output, size_t len, void *total)
{
	uint64_t count;

	if (len != sizeof(count)) {
		return sode_fail(-EIO, "a chunk of the scan gave %zu bytes, not a count", len);
	}
	memcpy(&count, output, sizeof(count));
	*(uint64_t *)total += count;
	return 0;
}

int
zcsd_scan(struct zcsd_rig *rig, const struct zcsd_way *way, struct zcsd_result *result)
{
	struct sode_scan scan = {
		.size = sizeof(scan),
		.program = rig->scan,
		.file = rig->devices[way->compiler].zone,
		.length = rig->zone_bytes,
		.chunk_size = way->read_size,
		.capacity = sizeof(result->count),
		.placement = way->placement,
		.consume = add_count,
		.consume_arg = &result->count,
	};
	int rc = sode_scan(&scan);

	result->instructions = scan.fuel_used;
	result->bytes_moved = scan.bytes_moved;
	result->other_compiler = scan.optimised_chunks != scan.chunks;
	return rc;
}
