/* SPDX-License-Identifier: BSD-3-Clause */

/* A variant of plain NVMe reads, one after another through a pattern that it checks. */

#ifndef SODE_BENCH_DISPATCH_READS_H
#define SODE_BENCH_DISPATCH_READS_H

#include "bench/rig.h"

#define BENCH_READS_MAX_LEN 4096

struct bench_reads {
	struct bench_variant variant;
	/* Set these three, with the rest zeros. */
	struct bench_rig *rig;
	struct bench_plain *plain;
	uint32_t len;
	/* If not empty, the profile that the SODE bdev gets before each turn. */
	char profile[256];

	uint8_t *buffers;
	uint64_t next_address;
	struct bench_read {
		struct bench_reads *reads;
		uint64_t address;
	} slots[BENCH_MAX_IN_FLIGHT];
};

/* Writes the pattern at the start of the disk. */
int bench_reads_open(struct bench_reads *reads);
void bench_reads_close(struct bench_reads *reads);

#endif
