/* SPDX-License-Identifier: BSD-3-Clause */

/* A sode_rocksdb_worker, in a memory cgroup of its own. */

#ifndef SODE_BENCH_FILES_ROCKSDB_PROCESS_H
#define SODE_BENCH_FILES_ROCKSDB_PROCESS_H

#include "bench/files/cgroup.h"
#include "bench/files/rocksdb_worker/protocol.h"

/* Zeros can be stopped too. */
struct bench_worker {
	struct bench_cgroup cgroup;
	pid_t pid;
	int socket;
};

/* Returns once it has the database open. `target` may be NULL. Stop it even if this fails. */
int bench_worker_start(struct bench_worker *worker, const char *dir, const char *options,
		       uint32_t records, const char *target);

int bench_worker_ask(struct bench_worker *worker, const struct bench_worker_order *order,
		     struct bench_worker_reply *reply);

/* Returns `rc` if that is a failure. */
int bench_worker_stop(struct bench_worker *worker, int rc);

#endif
