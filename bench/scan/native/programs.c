/* SPDX-License-Identifier: BSD-3-Clause */

/* Each compiler builds this once, with its own name for TABLE. The rest is then made local. */

#include "bench/scan/native.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "bpf/bitmap.bpf.c"
#include "bpf/entropy.bpf.c"
#include "bpf/filter.bpf.c"
#include "bpf/grep.bpf.c"
#include "bpf/knn.bpf.c"
#include "bpf/stats32.bpf.c"
#include "bpf/stats64.bpf.c"
/* NOLINTEND(bugprone-suspicious-include) */

sode_scan_fn *const TABLE[BENCH_SCAN_PROGRAMS] = {stats64, stats32, knn,    grep,
						  bitmap,  filter,  entropy};
