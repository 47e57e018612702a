/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_BENCH_SCAN_COMPUTE_H
#define SODE_BENCH_SCAN_COMPUTE_H

#include "bench/suite.h"

/* The scan suite's `compute` cell, which gives `native_ratio_worst`. */
bench_suite_fn bench_scan_compute;

#endif
