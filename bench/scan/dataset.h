/* SPDX-License-Identifier: BSD-3-Clause */

/* A scan program on a target, with its data and the outputs that it must give. */

#ifndef SODE_BENCH_SCAN_DATASET_H
#define SODE_BENCH_SCAN_DATASET_H

#include "bench/rig.h"
#include "bench/scan/native.h"

/* What a chunk reads from the file, or writes to it. */
#define BENCH_SCAN_CHUNK BENCH_MIB

/* A write starts so many different chunks into its input, so that no old output passes for new. */
#define BENCH_SCAN_SHIFTS 7

/* Zeros mean not open. */
struct bench_dataset {
	const struct bench_scan_program *program;
	enum bench_scan_compiler compiler;
	struct sode_program *loaded;
	struct sode_file *file;
	/* The most that one scan can cover. */
	uint32_t chunks;
	/* Where the next scan starts. */
	uint32_t cursor;
	/* For a read: each chunk's output, which fills its capacity. */
	uint8_t *outputs;
	/* For a write: the input, of `chunks` + BENCH_SCAN_SHIFTS chunks. */
	uint8_t *input;
};

/* Loads the program, and makes `chunks` chunks of data. Close the dataset even if this fails. */
int bench_dataset_open(struct bench_dataset *dataset, struct bench_rig *rig,
		       const struct bench_scan_program *program, uint32_t chunks);
/* Only loads it, for a caller that sets `file` itself. */
int bench_dataset_load(struct bench_dataset *dataset, struct bench_rig *rig,
		       const struct bench_scan_program *program);
void bench_dataset_close(struct bench_dataset *dataset);

/* Adds data, up to `chunks` in all. */
int bench_dataset_grow(struct bench_dataset *dataset, uint32_t chunks);

/* Returns the first of `count` chunks to scan. They differ from the last ones if they can. */
uint32_t bench_dataset_next(struct bench_dataset *dataset, uint32_t count);

/* For a write: fails unless the file holds just the outputs of those chunks. */
int bench_dataset_check_file(const struct bench_dataset *dataset, uint32_t first, uint32_t count);

/* Sets the message, and returns -EBADMSG. */
int bench_dataset_fail_wrong(const struct bench_dataset *dataset, const char *who, uint32_t chunk);

#endif
