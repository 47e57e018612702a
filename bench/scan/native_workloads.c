/* SPDX-License-Identifier: BSD-3-Clause */

/* What each scan program is given, and its native builds as a baseline. */

#include <math.h>
#include <string.h>

#include "bench/clock.h"
#include "bench/random.h"
#include "bench/scan/native.h"

#define MIB (1U << 20)

#define PATTERN "offloads"
#define PATTERN_LEN (sizeof(PATTERN) - 1)
/* One row in so many holds it. */
#define ROWS_PER_MATCH 16

/* Runs are 128 bytes long on average, so this many bytes of them come to about 1 MiB. */
#define BITMAP_CHUNK (16U << 10)

#define TRIALS 8

static void
fill_random(void *input, size_t length, uint64_t seed)
{
	uint64_t *words = input;

	for (size_t i = 0; i < length / sizeof(*words); i++) {
		words[i] = bench_random(&seed);
	}
}

/* As rand() gives them, which is what ZCSD filters. */
static void
fill_positive(void *input, size_t length, uint64_t seed)
{
	uint64_t *pairs = input;

	for (size_t i = 0; i < length / sizeof(*pairs); i++) {
		pairs[i] = bench_random(&seed) & 0x7fffffff7fffffff;
	}
}

static void
fill_text(void *input, size_t length, uint64_t seed)
{
	static const char alphabet[64] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ,";
	unsigned char *text = input;

	fill_random(text, length, bench_random(&seed));
	for (size_t i = 0; i < length; i++) {
		text[i] = alphabet[text[i] % sizeof(alphabet)];
	}
	for (size_t row = 0; row < length; row += SODE_GREP_ROW) {
		if (bench_random(&seed) % ROWS_PER_MATCH == 0) {
			memcpy(text + row + bench_random(&seed) % (SODE_GREP_ROW - PATTERN_LEN + 1),
			       PATTERN, PATTERN_LEN);
		}
	}
}

/* Runs of 1 to 255 bytes. Each two make 256, so every chunk's output is 64 times its length. */
static void
fill_runs(void *input, size_t length, uint64_t seed)
{
	struct sode_bitmap_run *runs = input;

	fill_random(runs, length, bench_random(&seed));
	for (size_t i = 0; i < length / sizeof(*runs); i += 2) {
		runs[i].count = 1 + bench_random(&seed) % 255;
		runs[i + 1].count = 256 - runs[i].count;
	}
}

static const long long g_target[SODE_KNN_FEATURES] = {3, -1, 4, -1, 5, -9, 2, -6};

const struct bench_scan_program bench_scan_programs[BENCH_SCAN_PROGRAMS] = {
	{"stats64", false, NULL, 0, MIB, sizeof(struct sode_stats_result), fill_random},
	{"stats32", false, NULL, 0, MIB, sizeof(struct sode_stats_result), fill_random},
	{"knn", false, g_target, sizeof(g_target), MIB,
	 MIB / sizeof(struct sode_knn_row) * sizeof(struct sode_knn_result), fill_random},
	{"grep", false, PATTERN, PATTERN_LEN, MIB, MIB / SODE_GREP_ROW * sizeof(long long),
	 fill_text},
	{"bitmap", true, NULL, 0, BITMAP_CHUNK, MIB, fill_runs},
	{"filter", false, NULL, 0, MIB, sizeof(long long), fill_positive},
	{"entropy", false, NULL, 0, MIB, sizeof(struct sode_entropy_result), fill_random},
};

long
bench_scan_run_native(const struct bench_scan_program *program, enum bench_scan_compiler compiler,
		      void *output, void *input, uint32_t length)
{
	return bench_scan_run_native_into(program, compiler, output, program->capacity, input,
					  length);
}

long
bench_scan_run_native_into(const struct bench_scan_program *program,
			   enum bench_scan_compiler compiler, void *output, uint32_t capacity,
			   void *input, uint32_t length)
{
	sode_scan_fn *const *table =
		compiler == BENCH_SCAN_CC ? bench_scan_by_cc : bench_scan_by_clang;
	const struct bpf_sode_scan scan = {
		.size = sizeof(scan),
		.capacity = capacity,
		.params = program->params,
		.params_len = program->params_len,
		.output = output,
		.input = input,
		.length = length,
	};

	return table[program - bench_scan_programs](output, input, length, &scan);
}

enum bench_scan_compiler
bench_scan_faster_compiler(const struct bench_scan_program *program)
{
	static _Alignas(64) uint8_t input[MIB], output[MIB];
	double best[BENCH_SCAN_COMPILERS] = {INFINITY, INFINITY};

	program->fill(input, program->chunk_size, 1);
	for (int trial = 0; trial < TRIALS * BENCH_SCAN_COMPILERS; trial++) {
		enum bench_scan_compiler compiler = trial % BENCH_SCAN_COMPILERS;
		double start = bench_seconds();

		bench_scan_run_native(program, compiler, output, input, program->chunk_size);
		best[compiler] = fmin(best[compiler], bench_seconds() - start);
	}
	return best[BENCH_SCAN_CC] < best[BENCH_SCAN_CLANG] ? BENCH_SCAN_CC : BENCH_SCAN_CLANG;
}
