/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * `sode_rocksdb_worker DIR OPTIONS RECORDS [TARGET]` has one database open, in a process of its own
 * so that its memory can be counted. Its standard input is a socket of packets. It replies once it
 * has opened the database and then to each order, and ends with the socket.
 */

#ifndef SODE_BENCH_FILES_ROCKSDB_WORKER_PROTOCOL_H
#define SODE_BENCH_FILES_ROCKSDB_WORKER_PROTOCOL_H

#include <stdint.h>

#include "util/error.h"

struct bench_worker_order {
	/* If not 0, the block cache's new size. */
	uint32_t cache_mib;
	/* If not 0, all records are read first. */
	uint32_t read_all;
	/* It then looks keys up, by this Zipfian constant, until it has passed both amounts. */
	double skew;
	uint64_t lookups;
	double seconds;
};

struct bench_worker_reply {
	uint64_t lookups;
	double seconds;
	/* The growth of the plug-in's counters. */
	uint64_t chains;
	uint64_t reads;
	uint64_t off_device;
	int rc;
	char error[SODE_ERROR_MAX];
};

#endif
