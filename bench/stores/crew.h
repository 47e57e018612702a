/* SPDX-License-Identifier: BSD-3-Clause */

/* Client threads that run one YCSB workload on a store, a turn at a time. */

#ifndef SODE_BENCH_STORES_CREW_H
#define SODE_BENCH_STORES_CREW_H

#include "bench/stores/db.h"

struct bench_job {
	/* As in struct bench_ycsb. */
	char workload;
	double skew;
	/* The caller's thread is the first. The others share its CPU. */
	uint32_t threads;
	/* Each thread's operations a second, or 0 for as many as it can do. */
	double rate;
};

struct bench_turn {
	/* For each thread. */
	uint32_t operations;
	/* Turns with the same number have the same kinds of operation, on different keys. */
	uint64_t number;
	/* Receives the latencies of reads and scans. */
	struct spdk_histogram_data *latencies;
};

struct bench_crew;

/* Free it even if this fails. */
int bench_crew_create(struct bench_db *db, const struct bench_job *job, struct bench_crew **crew);
void bench_crew_free(struct bench_crew *crew);

/* With one thread `all` is the store's own time, and with several it is the whole turn's. */
struct bench_turn_time {
	uint64_t all;
	/* With one thread, the part in which it did not have its CPU. */
	uint64_t away;
};

int bench_crew_run(struct bench_crew *crew, const struct bench_turn *turn,
		   struct bench_turn_time *ticks);

#endif
