/* SPDX-License-Identifier: BSD-3-Clause */

/* BPF-KV queries on a whole tree of any depth, as a workload. */

#ifndef SODE_BENCH_KV_WORKLOAD_H
#define SODE_BENCH_KV_WORKLOAD_H

#include "bench/workload/workload.h"

/*
 * A tree that is larger than this is folded: the file has only the blocks that the queries read,
 * each at its offset modulo this, so that it stays on the same unit of the media.
 */
#define BENCH_KV_FOLD (64ULL << 20)

/*
 * Opens a workload of uniformly random queries, and makes its reference run. They are gets, or if
 * `range` is not 0, ranges of so many keys. `quick` makes fewer. Close the workload even if this
 * fails.
 */
int bench_kv_workload(struct bench_workload *workload, uint32_t depth, uint32_t range, bool quick);

#endif
