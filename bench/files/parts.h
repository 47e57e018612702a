/* SPDX-License-Identifier: BSD-3-Clause */

/* The parts of the files suite. Each starts a rig of its own. suite.c lists them. */

#ifndef SODE_BENCH_FILES_PARTS_H
#define SODE_BENCH_FILES_PARTS_H

#include "bench/suite.h"

bench_suite_fn bench_files_lookups;
bench_suite_fn bench_files_warm;

/* λ-IO's evaluation. */
bench_suite_fn bench_files_figure_4;
bench_suite_fn bench_files_figure_5;
bench_suite_fn bench_files_figure_6;
bench_suite_fn bench_files_figure_7;
bench_suite_fn bench_files_figure_8;
bench_suite_fn bench_files_figure_9;
bench_suite_fn bench_files_table_4;

/* RocksDB against stock RocksDB, in four settings. */
bench_suite_fn bench_files_rocksdb_partitioned;
bench_suite_fn bench_files_rocksdb_default;
bench_suite_fn bench_files_rocksdb_cached;
bench_suite_fn bench_files_rocksdb_uncached;

#endif
