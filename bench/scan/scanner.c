/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/scan/scanner.h"

#include "bench/scan/optimise.h"
#include "program/program.h"
#include "spdk/util.h"

static int
failure_of(const struct bench_scanner *scanner)
{
	const struct bench_failure *failure = &scanner->failure;

	return failure->status == 0 ? 0
				    : sode_fail(failure->status, "placement %s: %s",
						scanner->placement, failure->message);
}

static int
check_output(const void *output, size_t len, void *arg)
{
	struct bench_scanner_job *job = arg;
	size_t capacity = job->dataset->program->capacity;

	job->wrong = job->right == job->scanner->chunks || len != capacity ||
		     memcmp(output, job->dataset->outputs + (job->first + job->right) * capacity,
			    len) != 0;
	if (job->wrong) {
		return -EBADMSG;
	}
	job->right++;
	job->scanner->delivered++;
	return 0;
}

static void
scan_done(struct sode_scan *scan, int status, void *arg)
{
	struct bench_scanner_job *job = arg;
	struct bench_scanner *scanner = job->scanner;

	if (job->wrong || (status == 0 && scan->consume != NULL && job->right != scanner->chunks)) {
		status = bench_dataset_fail_wrong(job->dataset, "a scan", job->first + job->right);
	}
	bench_failure_keep(&scanner->failure, status);
	scanner->running--;
	scanner->totals.chunks += scan->chunks;
	scanner->totals.device_chunks += scan->device_chunks;
	scanner->totals.optimised_chunks += scan->optimised_chunks;
	scanner->totals.compute_ns += scan->compute_ns;
	scanner->totals.bytes_moved += scan->bytes_moved;
}

static void
describe_scan(struct bench_scanner_job *job)
{
	struct bench_dataset *dataset = job->dataset;
	const struct bench_scan_program *program = dataset->program;
	uint64_t chunk_size = program->chunk_size;

	job->first = bench_dataset_next(dataset, job->scanner->chunks);
	job->right = 0;
	job->scan = (struct sode_scan){
		.size = sizeof(job->scan),
		.program = dataset->loaded,
		.file = dataset->file,
		.length = job->scanner->chunks * chunk_size,
		.params = program->params,
		.params_len = program->params_len,
		.chunk_size = program->chunk_size,
		.capacity = program->capacity,
		.placement = job->scanner->placement,
	};
	if (program->writes) {
		job->scan.flags = SODE_SCAN_WRITE | SODE_SCAN_APPEND;
		job->scan.input = dataset->input + job->first * chunk_size;
	} else {
		job->scan.offset = job->first * chunk_size;
		job->scan.consume = check_output;
		job->scan.consume_arg = job;
	}
}

static struct bench_scanner *
scanner_of(struct bench_variant *variant)
{
	return SPDK_CONTAINEROF(variant, struct bench_scanner, variant);
}

static int
scanner_prepare(struct bench_variant *variant)
{
	struct bench_scanner *scanner = scanner_of(variant);
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < scanner->count; i++) {
		struct bench_dataset *dataset = scanner->jobs[i].dataset;

		describe_scan(&scanner->jobs[i]);
		rc = dataset->program->writes ? sode_truncate(dataset->file, 0) : 0;
	}
	return rc;
}

static int
scanner_start(struct bench_variant *variant, uint32_t slot)
{
	struct bench_scanner *scanner = scanner_of(variant);
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < scanner->count; i++) {
		rc = sode_scan_submit(scanner->queue, &scanner->jobs[i].scan, scan_done,
				      &scanner->jobs[i]);
		scanner->running += rc == 0;
	}
	return rc;
}

/* The request ends here and not in a callback, since its check makes blocking calls. */
static int
scanner_poll(struct bench_variant *variant)
{
	struct bench_scanner *scanner = scanner_of(variant);
	/* Spinning would take the core from the library's thread that runs writes. */
	int rc = sode_wait(scanner->queue);

	if (rc > 0 && scanner->running == 0) {
		bench_complete(variant, 0, failure_of(scanner));
	}
	return rc;
}

static int
scanner_check(struct bench_variant *variant, uint32_t slot)
{
	struct bench_scanner *scanner = scanner_of(variant);

	for (uint32_t i = 0; scanner->failure.status == 0 && i < scanner->count; i++) {
		const struct bench_scanner_job *job = &scanner->jobs[i];

		if (job->dataset->program->writes) {
			bench_failure_keep(&scanner->failure,
					   bench_dataset_check_file(job->dataset, job->first,
								    scanner->chunks));
		}
	}
	return failure_of(scanner);
}

/* Its hops are chunks. */
static void
scanner_get_traffic(struct bench_variant *variant, struct bench_traffic *traffic)
{
	const struct bench_scanner_totals *totals = &scanner_of(variant)->totals;

	traffic->bytes = totals->bytes_moved;
	traffic->device_hops = totals->device_chunks;
	traffic->host_hops = totals->chunks - totals->device_chunks;
}

static const struct bench_variant_ops g_ops = {
	.prepare = scanner_prepare,
	.start = scanner_start,
	.poll = scanner_poll,
	.check = scanner_check,
	.get_traffic = scanner_get_traffic,
};

int
bench_scanner_open(struct bench_scanner *scanner, struct bench_rig *rig,
		   struct bench_dataset *const *datasets, uint32_t count, const char *placement,
		   uint32_t chunks)
{
	*scanner = (struct bench_scanner){
		.variant.ops = &g_ops, .placement = placement, .chunks = chunks, .count = count};
	for (uint32_t i = 0; i < count; i++) {
		scanner->jobs[i] =
			(struct bench_scanner_job){.scanner = scanner, .dataset = datasets[i]};
	}
	return sode_queue_create(rig->conn, NULL, &scanner->queue);
}

void
bench_scanner_close(struct bench_scanner *scanner)
{
	sode_queue_destroy(scanner->queue);
	scanner->queue = NULL;
}

int
bench_scanner_start(struct bench_scanner *scanner)
{
	return failure_of(scanner)
		       ?: scanner_prepare(&scanner->variant) ?: scanner_start(&scanner->variant, 0);
}

int
bench_scanner_finish(struct bench_scanner *scanner)
{
	int rc = 0;

	while (rc >= 0 && scanner->running > 0) {
		rc = sode_wait(scanner->queue);
	}
	return rc < 0 ? rc : scanner_check(&scanner->variant, 0);
}

void
bench_scanner_put_totals(const struct bench_scanner *scanner, struct json_object *object)
{
	const struct bench_scanner_totals *totals = &scanner->totals;
	double chunks = (double)totals->chunks;

	bench_put_number(object, "optimised_percent", 100.0 * totals->optimised_chunks / chunks, 0);
	bench_put_number(object, "compute_us", totals->compute_ns / chunks / 1e3, 1);
}

static int
probe(void *arg)
{
	struct bench_scanner *scanner = arg;

	return bench_scanner_start(scanner) ?: bench_scanner_finish(scanner) ?: scanner->totals.optimised_chunks > 0;
}

int
bench_scanner_optimise(struct bench_rig *rig, struct bench_dataset *dataset)
{
	struct bench_scanner scanner;
	int rc = bench_scanner_open(&scanner, rig, &dataset, 1, "device", 1);

	if (rc == 0 && sode_has_optimiser()) {
		rc = bench_scan_optimise(dataset->loaded, dataset->program->name, probe, &scanner);
	}
	bench_scanner_close(&scanner);
	return rc;
}

struct json_object *
bench_scanner_put_result(struct json_object *row, const char *key,
			 const struct bench_result *result, uint64_t turn_chunks)
{
	struct json_object *object = bench_put_object(row, key);
	const struct bench_traffic *traffic = &result->traffic;
	uint64_t chunks = result->checked * turn_chunks;

	bench_put_number(object, "gb_per_s",
			 bench_quantile(&result->rate, 0.5) * turn_chunks * BENCH_SCAN_CHUNK / 1e9,
			 2);
	bench_put_number(object, "device_percent", 100.0 * traffic->device_hops / chunks, 0);
	bench_put_count(object, "wire_bytes", traffic->bytes / chunks);
	if (result->emulated_ns > 0) {
		bench_put_number(object, "lag_percent", bench_lag_percent(result), 1);
	}
	bench_put_count(object, "rounds", result->rate.count);
	bench_put_count(object, "chunks_checked", chunks);
	return object;
}
