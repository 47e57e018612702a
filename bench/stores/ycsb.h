/* SPDX-License-Identifier: BSD-3-Clause */

/* YCSB's core workloads A to F: which operation comes next, and on which record. Pure logic. */

#ifndef SODE_BENCH_STORES_YCSB_H
#define SODE_BENCH_STORES_YCSB_H

#include <stdint.h>

#include "bench/random.h"

/* YCSB's own. */
#define BENCH_YCSB_SKEW 0.99
#define BENCH_YCSB_LONGEST_SCAN 100

enum bench_ycsb_kind {
	BENCH_YCSB_READ,
	BENCH_YCSB_UPDATE,
	BENCH_YCSB_INSERT,
	BENCH_YCSB_SCAN,
	BENCH_YCSB_READ_MODIFY_WRITE,
};

struct bench_ycsb_op {
	enum bench_ycsb_kind kind;
	/* The record's number. An insert takes the next one, whatever this says. */
	uint32_t number;
	uint32_t scan_length;
};

/* Ranks from 0, by the method of Gray and others, which YCSB uses. */
struct bench_zipfian {
	uint64_t items;
	double skew;
	double zeta;
	double eta;
	/* The weight of ranks 0 and 1 together. */
	double head;
};

/* One thread's stream of operations. */
struct bench_ycsb {
	/* 'A' to 'F'. */
	char workload;
	/* The Zipfian constant, which must not be 1. With 0, keys are uniform. */
	double skew;
	uint32_t loaded;
	/* States for bench_random(). The same `mix` gives the same kinds and lengths. */
	uint64_t mix;
	uint64_t keys;
	struct bench_zipfian zipfian;
};

/* What follows "user" in a record's key. */
uint64_t bench_ycsb_hash(uint64_t number);

void bench_zipfian_init(struct bench_zipfian *zipfian, uint64_t items, double skew);
uint64_t bench_zipfian_next(const struct bench_zipfian *zipfian, uint64_t *state);

void bench_ycsb_init(struct bench_ycsb *ycsb, char workload, double skew, uint32_t loaded,
		     uint64_t seed);

/* `count` is how many records there are by now. It never falls. */
struct bench_ycsb_op bench_ycsb_next(struct bench_ycsb *ycsb, uint32_t count);

#endif
