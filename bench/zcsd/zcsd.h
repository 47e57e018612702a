/* SPDX-License-Identifier: BSD-3-Clause */

/* ZCSD's Figure 2: ways of counting the integers in a zone that exceed a threshold. */

#ifndef SODE_BENCH_ZCSD_H
#define SODE_BENCH_ZCSD_H

#include "bench/plain.h"
#include "bench/scan/native.h"
#include "bench/suite.h"
#include "sode/sode.h"

/* The paper's unit of reading. */
#define ZCSD_PAGE 4096U
/* What a pipelined reader may have in flight. */
#define ZCSD_MOST_READS 16U
#define ZCSD_LONGEST_READ (128U << 10)

enum zcsd_compiler {
	ZCSD_INTERPRETER,
	ZCSD_JIT,
	ZCSD_OPTIMISER,
	ZCSD_COMPILERS,
};

/* A namespace of one zone, whose pull program has the same compiler on both sides. */
struct zcsd_device {
	struct sode_conn *conn;
	struct sode_file *zone;
	struct sode_program *filter;
};

/* One target, with a device for each compiler. Their zones hold the same integers. */
struct zcsd_rig {
	uint64_t zone_bytes;
	struct sode_child *child;
	struct zcsd_device devices[ZCSD_COMPILERS];
	/* For the optimiser's device: the scan program, and a link with nothing of SODE in it. */
	struct sode_program *scan;
	struct bench_plain plain;
	/* SPDK's memory, for the reads in flight. */
	uint8_t *buffer;
	/* The scan program as a workload, and its faster native build. */
	const struct bench_scan_program *workload;
	enum bench_scan_compiler native;
	/* This build has an optimiser. */
	bool optimises;

	/* Of the last zcsd_rig_fill(): the right count, and the times for one zone. */
	uint64_t count;
	double reset_seconds;
	double fill_seconds;
};

/* Stop the rig even if this fails. */
int zcsd_rig_start(struct zcsd_rig *rig, const struct bench_context *context, uint64_t zone_bytes);

/* Resets the zones, and fills them with new integers. */
int zcsd_rig_fill(struct zcsd_rig *rig, uint64_t seed);

/* Returns `rc`, with its message, if that is a failure. Else it says whether the end was clean. */
int zcsd_rig_stop(struct zcsd_rig *rig, int rc);

/* What one run found, and what that took. */
struct zcsd_result {
	uint64_t count;
	uint64_t instructions;
	uint64_t bytes_moved;
	/* Some of it ran in another compiler's code than its way names. */
	bool other_compiler;
};

struct zcsd_way {
	/* For --cells. */
	const char *name;
	int (*run)(struct zcsd_rig *rig, const struct zcsd_way *way, struct zcsd_result *result);
	uint32_t read_size;
	/* For plain reads. */
	uint32_t in_flight;
	/* For a program. */
	const char *placement;
	enum zcsd_compiler compiler;
};

/* Plain reads and native code, a pull, and a scan. Each adds to a zeroed result. */
int zcsd_read(struct zcsd_rig *rig, const struct zcsd_way *way, struct zcsd_result *result);
int zcsd_pull(struct zcsd_rig *rig, const struct zcsd_way *way, struct zcsd_result *result);
int zcsd_scan(struct zcsd_rig *rig, const struct zcsd_way *way, struct zcsd_result *result);

#endif
