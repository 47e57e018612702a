/* SPDX-License-Identifier: BSD-3-Clause */

/* An open store, and what it must hold. Each operation is timed, and then its answer is checked. */

#ifndef SODE_BENCH_STORES_DB_H
#define SODE_BENCH_STORES_DB_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "bench/stores/store.h"
#include "bench/stores/ycsb.h"

#define BENCH_DB_MAX_THREADS 3
#define BENCH_DB_LOCKS 256

/* Shared by the client threads, each of which has a session. */
struct bench_db {
	const struct bench_store_ops *ops;
	struct bench_store *store;
	struct bench_session *sessions[BENCH_DB_MAX_THREADS];
	const struct bench_records *records;
	bool small_cache;
	/* Both rise after the store has taken the write. */
	atomic_uint count;
	atomic_uint *versions;
	/* One writer of a record at a time, and one of a new record. Readers take none. */
	pthread_mutex_t update_locks[BENCH_DB_LOCKS];
	pthread_mutex_t insert_lock;
	/* For bench_random(), so that no trial repeats another's keys. */
	uint64_t seed;
};

/* The store's own time for one operation, in ticks, and the part of it that was a read or scan. */
struct bench_db_time {
	uint64_t all;
	uint64_t reading;
};

/* Close it even if this fails. */
int bench_db_open(struct bench_db *db, const struct bench_layout *layout,
		  const struct bench_records *records, const char *target);

/* Returns `rc`, with its message, if that is a failure. A zeroed or closed one may be closed. */
int bench_db_close(struct bench_db *db, int rc);

/* Call between workloads, or one would stall in a small cache that the last had left dirty. */
int bench_db_settle(struct bench_db *db);

/* Fails if the store does, or if its answer is wrong. */
int bench_db_run(struct bench_db *db, uint32_t thread, const struct bench_ycsb_op *op,
		 struct bench_db_time *time);

#endif
