/* SPDX-License-Identifier: BSD-3-Clause */

/* The seven scan programs as workloads, and their native builds. */

#ifndef SODE_BENCH_SCAN_NATIVE_H
#define SODE_BENCH_SCAN_NATIVE_H

#include <stddef.h>

#include "bench/report.h"
#include "bpf/scans.h"

#define BENCH_SCAN_PROGRAMS 7

/* The same C at -O3 -march=native, by the build's C compiler and by clang. */
enum bench_scan_compiler {
	BENCH_SCAN_CC,
	BENCH_SCAN_CLANG,
	BENCH_SCAN_COMPILERS
};

struct bench_scan_program {
	/* Its object is bpf/NAME.o. */
	const char *name;
	/* It is a scan on write. */
	bool writes;
	const void *params;
	uint32_t params_len;
	/* A chunk's input, and the room for its output. The larger is 1 MiB. */
	uint32_t chunk_size;
	uint32_t capacity;
	/* Makes one chunk's input, of a multiple of 4 KiB. The same seed gives the same bytes. */
	void (*fill)(void *input, size_t length, uint64_t seed);
};

/* Stats64, Stats32, KNN, Grep, Bitmap, filter and entropy. */
extern const struct bench_scan_program bench_scan_programs[BENCH_SCAN_PROGRAMS];

/* Each has the programs in that order. */
extern sode_scan_fn *const bench_scan_by_cc[BENCH_SCAN_PROGRAMS];
extern sode_scan_fn *const bench_scan_by_clang[BENCH_SCAN_PROGRAMS];

/* Runs one chunk natively, on `capacity` bytes of output that the caller has cleared. */
long bench_scan_run_native(const struct bench_scan_program *program,
			   enum bench_scan_compiler compiler, void *output, void *input,
			   uint32_t length);

/* The same for a chunk of another size than the program's usual one. */
long bench_scan_run_native_into(const struct bench_scan_program *program,
				enum bench_scan_compiler compiler, void *output, uint32_t capacity,
				void *input, uint32_t length);

/* Finds out, in a few milliseconds, whose build is faster here. */
enum bench_scan_compiler bench_scan_faster_compiler(const struct bench_scan_program *program);

#endif
