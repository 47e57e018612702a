/* SPDX-License-Identifier: BSD-3-Clause */

/* The parts of the files suite. Each starts a rig of its own. suite.c lists them. */

#ifndef SODE_BENCH_FILES_PARTS_H
#define SODE_BENCH_FILES_PARTS_H

#include "bench/suite.h"

bench_suite_fn bench_files_lookups;
bench_suite_fn bench_files_warm;

#endif
