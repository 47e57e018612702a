/* SPDX-License-Identifier: BSD-3-Clause */

/* Each program's compute time for a chunk, by each compiler, with no target and no I/O. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/clock.h"
#include "bench/scan/compute.h"
#include "bench/scan/native.h"
#include "bench/shipped.h"
#include "client/handles.h"
#include "resubmit/chunk.h"
#include "spdk/util.h"
#include "util/error.h"

#define MIB (1U << 20)

/* Rounds take these in turn, so that the CPU does not learn one chunk's branches. */
#define CHUNKS 8

/* The interpreter would take up to a second over a chunk, so it gets one part in this many. */
#define SLICES 16

/* Well past any cache. */
#define MEMORY_BYTES (256U << 20)
#define MEMORY_ROUNDS 5

enum way {
	WAY_CC,
	WAY_CLANG,
	WAY_OPTIMISED,
	WAY_LIMIT,
	WAY_JIT,
	WAY_INTERPRETER,
	WAYS,
};

static const struct {
	const char *name;
	uint64_t flags;
	/* In a whole run, and in a quick one. The slow ones drop out early. */
	uint32_t rounds[2];
} g_ways[WAYS] = {
	[WAY_CC] = {"cc", 0, {400, 120}},
	[WAY_CLANG] = {"clang", 0, {400, 120}},
	[WAY_OPTIMISED] = {"optimised", SODE_PROGRAM_SCAN, {400, 120}},
	[WAY_LIMIT] = {"limit", 0, {400, 120}},
	[WAY_JIT] = {"jit", SODE_PROGRAM_SCAN | SODE_PROGRAM_NO_OPTIMISER, {24, 8}},
	[WAY_INTERPRETER] = {"interpreter", SODE_PROGRAM_SCAN | SODE_PROGRAM_INTERPRET, {9, 3}},
};

static const struct bench_table g_speeds = {
	"compute",
	"Computing a chunk that is in the cache, in GB/s",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/program", "Program"},
		{"/cc/gb_per_s", "cc"},
		{"/clang/gb_per_s", "clang"},
		{"/optimised/gb_per_s", "Optimised"},
		{"/jit/gb_per_s", "uBPF's JIT"},
		{"/interpreter/gb_per_s", "Interpreter"},
		{"/optimised/native_ratio", "Optimised time over native"},
		{"/jit/native_ratio", "JIT's"},
		{"/limit/name", "Limit"},
		{"/limit/gb_per_s", "Its GB/s"},
		{},
	},
};

static const struct bench_table g_compiling = {
	"compiling",
	"Compiling",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/program", "Program"},
		{"/instructions", "Instructions"},
		{"/confined_instructions", "Confined"},
		{"/jit_ms", "uBPF's JIT, ms"},
		{"/optimise_ms", "Optimiser, ms"},
		{"/unchecked_loops", "Unchecked loops"},
		{},
	},
};

struct trial {
	const struct bench_scan_program *program;
	struct sode_program *loaded[WAYS];
	/* Every way uses this one's input and output. */
	struct sode_chunk chunk;
	uint8_t *input;
	/* What the round's first way put out, and the fuel that its first confined way spent. */
	uint8_t *expected;
	long expected_len;
	uint32_t fuel;
	struct bench_series seconds[WAYS];
};

static bool
is_grep(const struct bench_scan_program *program)
{
	return strcmp(program->name, "grep") == 0;
}

static const char *
limit_of(const struct bench_scan_program *program)
{
	if (is_grep(program)) {
		return "memmem";
	}
	return program->writes ? "memset" : "memchr";
}

static long
grep_by_memmem(const struct bench_scan_program *program, long long *results, const uint8_t *text)
{
	uint32_t rows = program->chunk_size / SODE_GREP_ROW;

	for (uint32_t i = 0; i < rows; i++, text += SODE_GREP_ROW) {
		const uint8_t *found =
			memmem(text, SODE_GREP_ROW, program->params, program->params_len);

		results[i] = found != NULL ? found - text : -1;
	}
	return (long)(rows * sizeof(*results));
}

/* Reads zeros as fast as the C library can. */
static double
time_reading(const uint8_t *zeros, size_t len)
{
	double start = bench_seconds();

	return memchr(zeros, 1, len) == NULL ? bench_seconds() - start : NAN;
}

/* The limits that only move as many bytes as the program does. */
static double
time_moving(struct trial *trial)
{
	double start = bench_seconds();

	if (trial->program->writes) {
		memset(sode_chunk_output(&trial->chunk), 1, MIB);
		return bench_seconds() - start;
	}
	return time_reading(memset(sode_chunk_input(&trial->chunk), 0, MIB), MIB);
}

/* Returns the output's length. */
static long
compute(struct trial *trial, enum way way)
{
	struct sode_chunk *chunk = &trial->chunk;

	if (trial->loaded[way] != NULL) {
		chunk->code = trial->loaded[way]->code;
		return sode_chunk_run(chunk, NULL) ? (long)chunk->output_len : -1;
	}
	if (way == WAY_LIMIT) {
		return grep_by_memmem(trial->program, (long long *)sode_chunk_output(chunk),
				      sode_chunk_input(chunk));
	}
	return bench_scan_run_native(
		trial->program, way == WAY_CC ? BENCH_SCAN_CC : BENCH_SCAN_CLANG,
		sode_chunk_output(chunk), sode_chunk_input(chunk), chunk->spec.length);
}

static int
check(struct trial *trial, enum way way, long len)
{
	const uint8_t *output = sode_chunk_output(&trial->chunk);

	if (trial->expected_len == 0 && len > 0) {
		trial->expected_len = len;
		memcpy(trial->expected, output, len);
	}
	if (trial->loaded[way] != NULL && trial->fuel == 0) {
		trial->fuel = trial->chunk.fuel_used;
	}
	if (len <= 0 || len != trial->expected_len || memcmp(output, trial->expected, len) != 0 ||
	    (trial->loaded[way] != NULL && trial->chunk.fuel_used != trial->fuel)) {
		return sode_fail(-EIO, "%s: %s disagrees with another build's output or fuel",
				 trial->program->name, g_ways[way].name);
	}
	return 0;
}

/* As in a scan, the output has just been cleared, and the input copied in. */
static int
time_way(struct trial *trial, enum way way, const uint8_t *input)
{
	struct bench_series *series = &trial->seconds[way];
	double start;
	long len;

	sode_chunk_prepare(&trial->chunk, trial->program->params);
	memcpy(sode_chunk_input(&trial->chunk), input, trial->chunk.spec.length);
	if (way == WAY_LIMIT && !is_grep(trial->program)) {
		series->values[series->count++] = time_moving(trial);
		return 0;
	}
	start = bench_seconds();
	len = compute(trial, way);
	series->values[series->count++] = bench_seconds() - start;
	return check(trial, way, len);
}

static int
run_rounds(struct trial *trial, bool quick)
{
	int rc = 0;

	for (uint32_t round = 0; round < g_ways[WAY_CC].rounds[quick]; round++) {
		const uint8_t *input = trial->input + round % CHUNKS * trial->chunk.spec.length;

		trial->expected_len = trial->fuel = 0;
		for (uint32_t turn = 0; rc == 0 && turn < WAY_INTERPRETER; turn++) {
			enum way way = (round + turn) % WAY_INTERPRETER;

			if (round < g_ways[way].rounds[quick]) {
				rc = time_way(trial, way, input);
			}
		}
	}
	return rc;
}

static int
run_interpreter(struct trial *trial, bool quick)
{
	struct bench_series *series = &trial->seconds[WAY_INTERPRETER];
	int rc = 0;

	trial->chunk.spec.length /= SLICES;
	sode_chunk_lay_out(&trial->chunk);
	while (rc == 0 && series->count < g_ways[WAY_INTERPRETER].rounds[quick]) {
		trial->expected_len = trial->fuel = 0;
		rc = time_way(trial, WAY_INTERPRETER, trial->input);
		series->values[series->count - 1] *= SLICES;
		sode_chunk_prepare(&trial->chunk, trial->program->params);
		rc = rc ?: check(trial, WAY_JIT, compute(trial, WAY_JIT));
	}
	return rc;
}

static int
prepare(struct trial *trial)
{
	const struct bench_scan_program *program = trial->program;
	int rc = 0;

	for (enum way way = 0; rc == 0 && way < WAYS; way++) {
		if (g_ways[way].flags != 0) {
			rc = bench_shipped_program(NULL, program->name, g_ways[way].flags,
						   &trial->loaded[way]);
		}
	}
	if (rc != 0 || (sode_has_optimiser() &&
			(rc = sode_program_optimise(trial->loaded[WAY_OPTIMISED])) != 0)) {
		return rc;
	}
	trial->chunk = (struct sode_chunk){
		.code = trial->loaded[WAY_JIT]->code,
		.spec = {.length = program->chunk_size,
			 .capacity = program->capacity,
			 .params_len = program->params_len,
			 .fuel = 256 * MIB},
	};
	sode_chunk_lay_out(&trial->chunk);
	trial->chunk.arena =
		aligned_alloc(SODE_PAGE_SIZE, SPDK_ALIGN_CEIL(trial->chunk.size, SODE_PAGE_SIZE));
	trial->input = malloc(CHUNKS * program->chunk_size);
	trial->expected = malloc(program->capacity);
	if (trial->chunk.arena == NULL || trial->input == NULL || trial->expected == NULL) {
		return sode_fail_nomem();
	}
	for (uint32_t i = 0; i < CHUNKS; i++) {
		program->fill(trial->input + i * program->chunk_size, program->chunk_size, i);
	}
	return 0;
}

static void
report_compiling(const struct trial *trial, struct bench_report *report)
{
	struct json_object *row = bench_report_row(report, &g_compiling);
	struct sode_program_info info = {.size = sizeof(info)};

	sode_program_get_info(trial->loaded[WAY_OPTIMISED], &info);
	bench_put_text(row, "program", trial->program->name);
	bench_put_count(row, "instructions", info.instructions);
	bench_put_count(row, "confined_instructions", info.confined_instructions);
	bench_put_number(row, "jit_ms", info.jit_ns / 1e6, 2);
	bench_put_number(row, "optimise_ms", info.optimise_ns / 1e6, 0);
	bench_put_count(row, "unchecked_loops", info.unchecked_loops);
}

/* Returns the optimised code's time over that of the faster native build. */
static double
report_speeds(const struct trial *trial, struct bench_report *report)
{
	const struct bench_series *seconds = trial->seconds;
	bool cc_wins = bench_ratio_quantile(&seconds[WAY_CC], &seconds[WAY_CLANG], 0.5) < 1;
	const struct bench_series *native = &seconds[cc_wins ? WAY_CC : WAY_CLANG];
	struct json_object *row = bench_report_row(report, &g_speeds);

	bench_put_text(row, "program", trial->program->name);
	for (enum way way = 0; way < WAYS; way++) {
		struct json_object *object = bench_put_object(row, g_ways[way].name);

		bench_put_number(object, "gb_per_s", MIB / bench_quantile(&seconds[way], 0.5) / 1e9,
				 way == WAY_INTERPRETER ? 3 : 2);
		if (way == WAY_LIMIT) {
			bench_put_text(object, "name", limit_of(trial->program));
		} else if (way == WAY_OPTIMISED || way == WAY_JIT) {
			bench_put_estimate(object, "native_ratio",
					   bench_ratio_median(&seconds[way], native), 2);
		}
	}
	return bench_ratio_quantile(&seconds[WAY_OPTIMISED], native, 0.5);
}

static int
try_program(const struct bench_context *context, const struct bench_scan_program *program,
	    double *worst)
{
	struct trial trial = {.program = program};
	int rc = prepare(&trial) ?: run_rounds(&trial, context->quick);

	if (rc == 0 && (rc = run_interpreter(&trial, context->quick)) == 0) {
		*worst = fmax(*worst, report_speeds(&trial, context->report));
		report_compiling(&trial, context->report);
	}
	for (enum way way = 0; way < WAYS; way++) {
		sode_program_free(trial.loaded[way]);
	}
	free(trial.chunk.arena);
	free(trial.input);
	free(trial.expected);
	return rc;
}

static int
measure_memory(struct bench_report *report)
{
	struct bench_series seconds = {0};
	uint8_t *memory = malloc(MEMORY_BYTES);

	if (memory == NULL) {
		return sode_fail_nomem();
	}
	/* Pages that were never written would all be one page of zeros. */
	explicit_bzero(memory, MEMORY_BYTES);
	while (seconds.count < MEMORY_ROUNDS) {
		seconds.values[seconds.count++] = time_reading(memory, MEMORY_BYTES);
	}
	free(memory);
	bench_put_number(bench_report_summary(report), "memory_gb_per_s",
			 MEMORY_BYTES / bench_quantile(&seconds, 0.5) / 1e9, 2);
	return 0;
}

int
bench_scan_compute(const struct bench_context *context)
{
	double worst = 0;
	int rc = 0;

	if (!sode_has_optimiser()) {
		bench_report_note(
			context->report,
			"This build has no LLVM, so the optimised figures are uBPF's JIT's.");
	}
	for (int i = 0; rc == 0 && i < BENCH_SCAN_PROGRAMS; i++) {
		rc = try_program(context, &bench_scan_programs[i], &worst);
	}
	if (rc != 0) {
		return rc;
	}
	bench_put_number(bench_report_summary(context->report), "native_ratio_worst", worst, 2);
	return measure_memory(context->report);
}
