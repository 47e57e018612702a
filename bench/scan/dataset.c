/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/scan/dataset.h"

#include <malloc.h>

#include "bench/shipped.h"
#include "spdk/util.h"
#include "util/error.h"

static _Alignas(64) uint8_t g_chunk[BENCH_SCAN_CHUNK], g_expected[BENCH_SCAN_CHUNK];

int
bench_dataset_load(struct bench_dataset *dataset, struct bench_rig *rig,
		   const struct bench_scan_program *program)
{
	*dataset = (struct bench_dataset){.program = program,
					  .compiler = bench_scan_faster_compiler(program)};
	return bench_shipped_program(rig->conn, program->name, SODE_PROGRAM_SCAN, &dataset->loaded);
}

int
bench_dataset_open(struct bench_dataset *dataset, struct bench_rig *rig,
		   const struct bench_scan_program *program, uint32_t chunks)
{
	return bench_dataset_load(dataset, rig, program)
		       ?: sode_open(rig->volume, program->name, SODE_OPEN_CREATE, &dataset->file)
		       ?: bench_dataset_grow(dataset, chunks);
}

void
bench_dataset_close(struct bench_dataset *dataset)
{
	sode_close(dataset->file);
	sode_program_free(dataset->loaded);
	free(dataset->outputs);
	free(dataset->input);
	*dataset = (struct bench_dataset){};
}

static int
resize(uint8_t **array, size_t count, size_t size)
{
	uint8_t *larger = reallocarray(*array, count, size);

	if (larger == NULL) {
		return sode_fail_nomem();
	}
	*array = larger;
	return 0;
}

static int
make_input(struct bench_dataset *dataset, size_t chunks)
{
	size_t size = dataset->program->chunk_size;
	int rc;

	/* A memory cell would count the old input as the library's. */
	free(dataset->input);
	dataset->input = NULL;
	malloc_trim(0);
	rc = resize(&dataset->input, chunks, size);
	for (size_t i = 0; rc == 0 && i < chunks; i++) {
		dataset->program->fill(dataset->input + i * size, size, i);
	}
	return rc;
}

static int
extend_file(struct bench_dataset *dataset, size_t chunks)
{
	const struct bench_scan_program *program = dataset->program;
	ssize_t rc = resize(&dataset->outputs, chunks, program->capacity);

	for (size_t i = dataset->chunks; rc >= 0 && i < chunks; i++) {
		uint8_t *output =
			memset(dataset->outputs + i * program->capacity, 0, program->capacity);

		program->fill(g_chunk, sizeof(g_chunk), i);
		bench_scan_run_native(program, dataset->compiler, output, g_chunk, sizeof(g_chunk));
		rc = sode_pwrite(dataset->file, g_chunk, sizeof(g_chunk), i * sizeof(g_chunk));
	}
	return (int)spdk_min(rc, 0);
}

int
bench_dataset_grow(struct bench_dataset *dataset, uint32_t chunks)
{
	int rc = dataset->program->writes ? make_input(dataset, chunks + BENCH_SCAN_SHIFTS)
					  : extend_file(dataset, chunks);

	dataset->chunks = chunks;
	return rc;
}

uint32_t
bench_dataset_next(struct bench_dataset *dataset, uint32_t count)
{
	uint32_t first;

	if (dataset->program->writes) {
		return dataset->cursor++ % BENCH_SCAN_SHIFTS;
	}
	first = dataset->cursor + count <= dataset->chunks ? dataset->cursor : 0;
	dataset->cursor = first + count;
	return first;
}

int
bench_dataset_check_file(const struct bench_dataset *dataset, uint32_t first, uint32_t count)
{
	const struct bench_scan_program *program = dataset->program;

	if (sode_file_size(dataset->file) != count * BENCH_SCAN_CHUNK) {
		return bench_dataset_fail_wrong(dataset, "a scan", first + count - 1);
	}
	for (size_t i = 0; i < count; i++) {
		ssize_t rc =
			sode_pread(dataset->file, g_chunk, sizeof(g_chunk), i * sizeof(g_chunk));

		if (rc < 0) {
			return (int)rc;
		}
		bench_scan_run_native(program, dataset->compiler, g_expected,
				      dataset->input + (first + i) * program->chunk_size,
				      program->chunk_size);
		if (memcmp(g_chunk, g_expected, sizeof(g_chunk)) != 0) {
			return bench_dataset_fail_wrong(dataset, "a scan", first + i);
		}
	}
	return 0;
}

int
bench_dataset_fail_wrong(const struct bench_dataset *dataset, const char *who, uint32_t chunk)
{
	return sode_fail(-EBADMSG, "%s gave a wrong output for chunk %u of %s", who, chunk,
			 dataset->program->name);
}
